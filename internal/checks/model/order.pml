/*
 * The order of tasks, when an executor adds its own to its batch without the lock, for the Spin model checker.
 * A task is its number. A call that had returned when another began happened before it.
 *
 * Defining SIGNAL_IGNORED or INCOMING_FIRST plants a bug, which the check must find.
 */

#define OUTSIDE 3 /* tasks from other goroutines */
#define TASKS 6

bool mu;
inline lock() { atomic { !mu -> mu = true } }
inline unlock() { mu = false }

/* executor.Executor */
chan incoming = [TASKS] of { byte };
chan batch = [TASKS] of { byte };
bool signaled;

/* The books. Sets of tasks are bits. */
byte calls, outsideCalls, returned, ran;
byte before[TASKS];

inline call() {
	task = calls;
	calls++;
	before[task] = returned
}

inline offer() { /* Executor.offer */
	lock();
	incoming!task;
	signaled = true;
	unlock()
}

inline move(from, to) {
	do
	:: from?task -> to!task
	:: empty(from) -> break
	od
}

active [2] proctype submitter() {
	byte task;
end:	do
	:: atomic { outsideCalls < OUTSIDE && calls < TASKS -> outsideCalls++; call() };
		offer();
		returned = returned | 1 << task
	od
}

active proctype executor() { /* Executor.takeTurns */
	byte task, left;
end:	do
	:: signaled || nempty(batch) ->
		if /* beginTasks */
		:: signaled ->
			lock();
			signaled = false;
#ifdef INCOMING_FIRST
			atomic { move(batch, incoming) };
#endif
			atomic { move(incoming, batch) };
			unlock()
		:: else
		fi;
		left = len(batch);
		do /* runTasks */
		:: left == 0 -> break
		:: else ->
			atomic {
				left--;
				batch?task;
				assert((before[task] & ~ran) == 0); /* E2 */
				ran = ran | 1 << task
			};
			if
			:: skip
			:: atomic { calls < TASKS -> call() }; /* Executor.submit */
				if
#ifdef SIGNAL_IGNORED
				:: true -> batch!task
#else
				:: !signaled -> batch!task
#endif
				:: else -> offer()
				fi;
				returned = returned | 1 << task
			fi
		od
	od
}

active proctype auditor() {
	timeout; /* nothing else can move */
	assert(ran == returned) /* E3 */
}
