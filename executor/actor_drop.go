package executor

import (
	"fmt"
	"time"
)

// This file is the messages that an actor accepts and never runs.

var errOverdue = fmt.Errorf("%w: the time that is left is for saving the actor's state", ErrShutdown)

// noteDropped counts and logs one.
func (a *Actor[S]) noteDropped(why error) {
	a.core().noteDropped(a.name)
	a.logDropped(why)
}

// logDropped makes one line of those that are dropped together.
func (a *Actor[S]) logDropped(why error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.tiesLocked()
	t.dropped++
	if t.dropped > 1 {
		return
	}
	a.e.Dispatch(func() {
		a.mu.Lock()
		n := t.dropped
		t.dropped = 0
		a.mu.Unlock()
		a.core().logDropped(a.name(), n, why)
	})
}

// overdue reports whether the message that is about to start must leave the time to the stop hook. From halfway through a
// shutdown, a backlog has half of the time that is left.
func (a *Actor[S]) overdue() bool {
	return a.e.State() >= ShuttingDown && !a.core().aborting() && a.isBehind()
}

func (a *Actor[S]) isBehind() bool {
	end, halfway := a.core().shutdownTimes()
	now := a.core().now()
	if now < halfway {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.tiesLocked()
	if t.cutAt == 0 {
		t.cutAt = now + (end-now)/2
	}
	behind := now >= t.cutAt
	if a.mailbox.len() == 0 {
		t.cutAt = 0
	}
	return behind
}

// lastCall returns how long the messages of an actor whose turn has come may go on, or false if there is no limit.
func lastCall(core actorSeam) (time.Duration, bool) {
	end, halfway := core.shutdownTimes()
	now := core.now()
	return max(halfway, now) + (end-max(halfway, now))/2 - now, halfway < end
}

// hurry ends the message that is running, and those that wait.
func (a *Actor[S]) hurry() {
	a.mu.Lock()
	if a.mailbox.len() > 0 {
		a.tiesLocked().cutAt = a.core().now()
	}
	a.mu.Unlock()
	if a.held != nil && a.held.busy == withMessage {
		a.core().noteLoss(fmt.Errorf("a message to actor %q was interrupted: %w", a.name(), errOverdue))
		a.holder.Load().interrupt(errOverdue)
	}
}

// sift fails the requests that are set aside, and as many of the first other messages as it is told to. It returns how many
// of those are left.
func (a *Actor[S]) sift(why error, drop int) (left int) {
	tasks := &a.held.tasks
	for range tasks.len() {
		t := tasks.pop()
		m, _ := t.(*message[S])
		s, _ := t.(*slotted[S])
		switch {
		case m == nil && s == nil:
			tasks.push(t)
		case m != nil && m.reply != nil:
			m.withdraw()
			m.reject(why)
		case drop == 0:
			left++
			tasks.push(t)
		case m != nil:
			drop--
			m.withdraw()
			m.reject(why)
		default:
			drop--
			s.discard()
			a.core().uncount()
			a.noteDropped(why)
		}
	}
	return left
}
