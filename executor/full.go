package executor

import (
	"errors"
	"sync"
	"time"
)

// A FullPolicy decides what becomes of a submission that found the queue full. It runs on the submitter's
// goroutine, and may block it. Each call of retry offers the task again, and returns nil if it was accepted.
//
// The submission succeeds if a retry did. Otherwise it fails with the policy's error, or with [ErrQueueFull] if
// that is nil. A submitter that is on any executor's goroutine must not be blocked, so it gets ErrQueueFull
// without the policy being asked.
type FullPolicy func(retry func() error) error

// WaitWhenFull returns a policy that retries for up to limit, with pauses that double from 50 µs to 5 ms.
func WaitWhenFull(limit time.Duration) FullPolicy {
	return func(retry func() error) error {
		start, err := time.Now(), ErrQueueFull
		for pause := 50 * time.Microsecond; errors.Is(err, ErrQueueFull); pause = min(2*pause, 5*time.Millisecond) {
			left := limit - time.Since(start)
			if left <= 0 {
				break
			}
			time.Sleep(min(pause, left))
			err = retry()
		}
		return err
	}
}

// apply runs the policy. Whatever that does, either the task is queued once and the result is nil, or the task is
// never queued and reject is called.
func (p FullPolicy) apply(offer func() error, reject func()) (err error) {
	var (
		mu     sync.Mutex
		over   bool
		result = ErrQueueFull // fixed once over
	)
	defer func() {
		mu.Lock()
		over = true
		mu.Unlock()
		if result != nil {
			reject()
		}
		if result == nil || err == nil {
			err = result
		}
	}()
	return p(func() error {
		mu.Lock()
		defer mu.Unlock()
		if result != nil && !over {
			result = offer()
		}
		return result
	})
}
