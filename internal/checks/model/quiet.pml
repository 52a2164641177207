/*
 * How a shutdown decides that an executor is quiet, with holds and routines, for the Spin model checker. The quiet
 * period is zero and there is no timeout, which is the hardest case. executor.pml covers sleeping, so here the
 * executor simply waits to be signaled.
 *
 * Defining HOLDS_IGNORED, SILENT_RELEASE, HOLDING_WRITTEN_LAST or HOLDING_READ_FIRST plants a bug, which the check
 * must find.
 */

bool mu;
inline lock() { atomic { !mu -> mu = true } }
inline unlock() { mu = false }

/* executor.Executor. A task is a bit in a queue. */
#define START 1  /* starts a routine */
#define RESUME 2 /* lets it return */
#define HOLD 4   /* takes a hold, which another goroutine releases */
byte incoming, holds, busy;
bool signaled, working, holding, shuttingDown, closed;

/* The books. */
byte unfinished; /* accepted tasks, routines and holds */

inline push(task) { /* Executor.pushLocked */
	incoming = incoming | task;
	signaled = true
}

inline check() { /* coordinator.check, which reads the two atomics one after the other in Executor.idleLocked */
	lock();
#ifdef HOLDING_READ_FIRST
	idle = !holding;
	idle = idle && !working;
#else
	idle = !working;
	idle = idle && !holding;
#endif
#ifndef HOLDS_IGNORED
	idle = idle && holds == 0;
#endif
	if
	:: idle && incoming == 0 ->
		assert(unfinished == 0); /* S8 and R4: nothing is cut off */
		closed = true
	:: else
	fi;
	unlock()
}

inline hold() { /* track */
	lock();
	if
	:: closed
	:: else -> holds++; unfinished++; run releaser()
	fi;
	unlock()
}

proctype releaser() { /* untrack */
	lock();
	holds--;
	unfinished--;
#ifndef SILENT_RELEASE
	signaled = signaled || shuttingDown;
#endif
	unlock()
}

proctype completer() { /* routine.Wake */
	lock();
	push(RESUME);
	unlock()
}

active proctype executor() { /* Executor.takeTurns */
	byte batch;
	bool idle;
end:	do
	:: signaled ->
		lock(); /* takeIncoming */
		signaled = false;
		batch = incoming;
		incoming = 0;
		working = batch != 0;
		unlock();
		if /* runTasks */
		:: batch & START -> busy++; run completer()
		:: else
		fi;
		if
		:: batch & RESUME -> busy--; unfinished--
		:: else
		fi;
		if
		:: batch & HOLD -> hold(); unfinished--
		:: else
		fi;
#ifdef HOLDING_WRITTEN_LAST
		working = false;
		holding = busy > 0;
#else
		holding = busy > 0; /* checkShutdown */
		working = false;
#endif
		if
		:: shuttingDown -> check()
		:: else
		fi
	od
}

inline submit(task) { /* Executor.offer */
	lock();
	if
	:: closed
	:: else -> unfinished++; push(task)
	fi;
	unlock()
}

active proctype user() {
	if :: submit(START) :: skip fi;
	if :: submit(HOLD) :: hold() :: skip fi
}

active proctype closer() { /* coordinator.begin */
	bool idle;
	lock();
	shuttingDown = true;
	signaled = true;
	unlock();
	check()
}

active proctype auditor() {
	timeout; /* nothing else can move */
	assert(closed) /* S3: no release or return goes unnoticed */
}
