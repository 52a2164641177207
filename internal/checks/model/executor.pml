/*
 * An executor's sleep and wake protocol, and the race of submitting against closing, for the Spin model checker.
 * Each statement outside an atomic block is one step of the Go code that the comments name.
 *
 * Defining NO_RECHECK, NO_WOKEN_FLAG, CHECK_OUTSIDE_LOCK, LEFTOVER_IGNORED or NOBODY_IN_LINE plants a bug,
 * which the check must find.
 */

#define SUBMITTERS 2
#define TASKS 2

bool mu;
inline lock() { atomic { !mu -> mu = true } }
inline unlock() { mu = false }

/* executor.Executor */
bool signaled, asleep, started, closed, released;
byte incoming, patience;
bool inLine, lineTried; /* the goroutine of Executor.standInLine; one is enough to show every order */

/* netpoll's epoll, which is the subtler of the two waiters */
bool woken, deadlinePassed;

/* Work that is published outside mu and followed by wake: a timer, or a channel to settle. */
bool outside;

/* The books. */
byte accepted, ran, wakeupsThisSleep;
bool terminated;

inline signal() { /* Executor.signalLocked */
	if
	:: signaled
	:: else ->
		signaled = true;
		if
		:: asleep ->
			asleep = false;
			wakeupsThisSleep++;
			assert(wakeupsThisSleep == 1); /* E7 */
			woken = true; /* epoll.wake */
			deadlinePassed = true
		:: !started && !closed ->
			started = true;
			run executor()
		:: else
		fi
	fi
}

inline endPatience() { /* Executor.endPatienceLocked */
	patience = 0;
	if
	:: incoming > 0 -> signal()
	:: else
	fi
}

inline sleep() { /* Executor.sleep */
	lock();
#ifdef NO_RECHECK
	sleeping = true;
#else
	sleeping = !signaled;
#endif
	asleep = sleeping;
	wakeupsThisSleep = 0;
	if
	:: atomic { sleeping && !lineTried -> lineTried = true; patience = 2; inLine = true }
	:: skip
	fi;
	unlock();
	if
	:: sleeping ->
		deadlinePassed = false; /* epoll.sleep */
		if
#ifndef NO_WOKEN_FLAG
		:: woken
#endif
		:: else ->
end_parked:		if
			:: deadlinePassed
			:: mayWakeForNoReason -> mayWakeForNoReason = false
			fi
		fi;
		woken = false;
		lock();
		asleep = false;
		endPatience();
		unlock()
	:: else
	fi
}

proctype executor() { /* Executor.takeTurns */
	byte batch;
	bool sleeping, last, mayWakeForNoReason, queuedOne;
	if :: mayWakeForNoReason = true :: skip fi;
	do
	:: last -> break
	:: else ->
		if /* wait */
		:: signaled
#ifndef LEFTOVER_IGNORED
		:: batch > 0
#endif
		:: else ->
			if
			:: outside
			:: else -> sleep()
			fi
		fi;
		if /* beginTasks */
		:: signaled ->
			lock();
			signaled = false;
			batch = batch + incoming;
			incoming = 0;
			unlock()
		:: else
		fi;
		if /* runTasks; one task may queue another, which Executor.queuesOwn lets it do without the lock */
		:: atomic { ran = ran + batch; batch = 0 }
		:: atomic { batch > 0 && !queuedOne && !signaled && !closed -> queuedOne = true };
			atomic { ran = ran + batch; accepted++; batch = 1 }
		fi;
		outside = false; /* Flush */
		lock(); /* checkShutdown */
		last = released && incoming == 0 && batch == 0;
		unlock()
	od;
	terminated = true
}

active [SUBMITTERS] proctype submitter() { /* Executor.offer */
	byte i;
	bool open;
	do
	:: break
	:: i < TASKS ->
		i++;
#ifdef CHECK_OUTSIDE_LOCK
		open = !closed;
		lock();
#else
		lock();
		open = !closed;
#endif
		if
		:: open ->
			accepted++;
			incoming++;
			if
			:: incoming >= patience -> signal()
			:: else
			fi
		:: else
		fi;
		unlock()
	od
}

#ifndef NOBODY_IN_LINE
active proctype stander() {
end:	inLine;
	lock();
	endPatience();
	unlock()
}
#endif

active proctype waker() { /* Executor.wake */
	if
	:: skip
	:: outside = true;
		lock();
		signal();
		unlock()
	fi
}

active proctype closer() { /* the Closed stage, which a timeout may bring at any moment, and then Finishing */
	bool hasGoroutine;
	if
	:: skip
	:: lock();
		closed = true;
		unlock();
		lock();
		released = true;
		hasGoroutine = started;
		signal();
		unlock();
		if
		:: hasGoroutine
		:: else -> terminated = true
		fi
	fi
}

active proctype auditor() {
	timeout; /* nothing else can move */
	assert(ran == accepted); /* E3: no task is stranded, by a lost wake-up or by the close */
	assert(!outside || closed);
	assert(terminated == closed) /* S4 */
}
