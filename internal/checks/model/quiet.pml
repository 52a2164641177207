/*
 * How a shutdown decides that an executor is quiet, from its queue and its account, for the Spin model checker. Two
 * calls shut it down at once. The quiet period is zero and there is no timeout, which is the hardest case. executor.pml
 * covers sleeping, so here the executor simply waits to be signaled.
 *
 * Defining ACCOUNT_IGNORED, WORKING_IGNORED, SILENT_SETTLE, SETTLED_FIRST, NEWS_UNCOVERED or STOP_UNACCOUNTED plants a
 * bug, which the check must find.
 */

bool mu;
inline lock() { atomic { !mu -> mu = true } }
inline unlock() { mu = false }

/* executor.Executor. A task is a bit in a queue. */
#define START 1    /* starts a routine */
#define RESUME 2   /* lets it return, after which it leaves a listener */
#define LISTENER 4 /* of the routine */
#define OUTSIDE 8  /* starts work that another goroutine ends: a hold, a function of Go or a pause */
#define RESULT 16  /* the listener of that */
#define NEWS 32    /* the listener of a repeating timer, which the first call fails outside the lock */
#define STOP 64    /* begins the stop hook */
#define STOPPED 128 /* lets it return */
byte incoming;
byte holding; /* account.holding */
bool signaled, working, shuttingDown, closed;
bool hook = true; /* has yet to begin */

/* The books. */
byte unfinished = 1; /* what was accepted, and at first the repeating timer's listener */
bool stopped;

inline push(task) { /* Executor.pushLocked */
	incoming = incoming | task;
	signaled = true
}

inline dispatch(task) { lock(); push(task); unlock() }

inline check() { /* coordinator.check */
	lock();
	idle = incoming == 0; /* Executor.idleLocked */
#ifndef WORKING_IGNORED
	idle = idle && !working;
#endif
#ifndef ACCOUNT_IGNORED
	idle = idle && holding == 0;
#endif
	if
	:: idle && hook -> /* beginStepLocked */
		assert(unfinished == 0); /* S11: a stop hook runs once all is quiet */
		hook = false;
#ifndef STOP_UNACCOUNTED
		holding++;
#endif
		push(STOP)
	:: idle && !hook ->
		assert(unfinished == 0 && stopped); /* S2, S8 and R4: nothing is cut off */
		closed = true
	:: else
	fi;
	idle = false;
	unlock()
}

inline settle() { /* Executor.settle, off the executor */
	lock();
	holding--;
#ifndef SILENT_SETTLE
	signaled = signaled || shuttingDown;
#endif
	unlock()
}

proctype finisher() { /* blocking.finish, or Future.publishLocked */
#ifdef SETTLED_FIRST
	settle();
	dispatch(RESULT)
#else
	dispatch(RESULT);
	settle()
#endif
}

proctype waker(byte task) { dispatch(task) } /* routine.Wake */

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
		:: batch & START -> lock(); holding++; unlock(); run waker(RESUME)
		:: else
		fi;
		if
		:: batch & RESUME -> lock(); holding--; unlock(); dispatch(LISTENER) /* working covers the gap */
		:: else
		fi;
		if
		:: batch & OUTSIDE -> lock(); holding++; unlock(); run finisher()
		:: else
		fi;
		if
		:: batch & STOP -> run waker(STOPPED)
		:: else
		fi;
		if
		:: batch & STOPPED -> /* Executor.endHook */
			stopped = true;
#ifndef STOP_UNACCOUNTED
			lock(); holding--; unlock()
#endif
		:: else
		fi;
		unfinished = unfinished - ((batch & LISTENER) != 0) - ((batch & RESULT) != 0) - ((batch & NEWS) != 0);
		batch = 0;
		working = false; /* checkShutdown */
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
	if :: submit(OUTSIDE) :: skip fi
}

active [2] proctype closer() { /* coordinator.begin */
	bool idle, first;
	lock();
	first = !shuttingDown;
	shuttingDown = true;
	signaled = true;
#ifndef NEWS_UNCOVERED
	holding = holding + first; /* Executor.coverLocked */
#endif
	unlock();
	if
	:: first ->
		dispatch(NEWS);
#ifndef NEWS_UNCOVERED
		lock(); holding--; unlock()
#endif
	:: else
	fi;
	check()
}

active proctype auditor() {
	timeout; /* nothing else can move */
	assert(closed) /* S3: the end of no work goes unnoticed */
}
