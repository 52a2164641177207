package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

// A Semaphore limits how much goes on at once. It serves routines on any executors, and goroutines, first come first served:
// a request that does not fit holds up the smaller ones behind it.
//
// In a simulation, the permits that a host has taken come back if it crashes.
type Semaphore struct {
	mu      sync.Mutex
	line    waitLine
	holders []*holder // in a simulation
	crashed bool      // one of them has, and what it had passed on may yet be released
}

// A holder is a simulated host's share of the permits.
type holder struct {
	life goroutine.Life
	n    int
	stop func()
}

// NewSemaphore returns a semaphore with n permits.
func NewSemaphore(n int) (*Semaphore, error) {
	if n < 1 {
		return nil, fmt.Errorf("executor: a semaphore needs at least 1 permit, not %d", n)
	}
	return &Semaphore{line: waitLine{size: n}}, nil
}

// Acquire takes n permits. Until they are free it suspends a routine and blocks a goroutine; in any other callback it
// returns [promise.ErrWouldBlock]. If it fails, as it does once ctx has ended, it has taken none.
func (s *Semaphore) Acquire(ctx context.Context, n int) error { return s.AcquireAt(ctx, n, 0) }

// AcquireAt is [Semaphore.Acquire] ahead of all who wait at a lower priority. Acquire's is 0.
func (s *Semaphore) AcquireAt(ctx context.Context, n, priority int) error {
	if s == nil || s.line.size == 0 {
		return errors.New("executor: the semaphore is nil, or was not made by NewSemaphore")
	}
	if n < 0 || n > s.line.size {
		return fmt.Errorf("executor: cannot acquire %d of a semaphore's %d permits", n, s.line.size)
	}
	local, life := goroutine.Caller()
	if r := local.Running(); r != nil {
		r.Pace()
	}
	if err := refuse(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.acquireLocked(ctx, n, priority, local, life)
}

func (s *Semaphore) acquireLocked(ctx context.Context, n, priority int, local *goroutine.Local, life goroutine.Life) error {
	if !s.line.take(n, priority) {
		if r, ok := local.Running().(*routine); ok {
			r.stack.waitsIn = s
			defer func() { r.stack.waitsIn = nil }()
		}
		if err := (claimant{mu: &s.mu, line: &s.line, n: n, priority: priority}).awaitLocked(ctx, local, life, never); err != nil {
			return err
		}
	}
	s.noteHeldLocked(life, n)
	return nil
}

func (s *Semaphore) status() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("semaphore or mutex with %d of %d permits taken, and %d waiting", s.line.used, s.line.size, len(s.line.waiting))
}

// TryAcquire takes n permits if they are free and nobody is waiting, and reports whether it did.
func (s *Semaphore) TryAcquire(n int) bool {
	_, life := goroutine.Caller()
	s.mu.Lock()
	defer s.mu.Unlock()
	ok := n >= 0 && s.line.take(n, 0)
	if ok {
		s.noteHeldLocked(life, n)
	}
	return ok
}

// Release gives back n permits, whoever took them. It panics if fewer are held.
func (s *Semaphore) Release(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.releaseLocked(n) {
		panic(fmt.Sprintf("executor: release of %d permits of a semaphore, of which %d are held", n, s.line.used))
	}
}

// releaseLocked reports whether n were held.
func (s *Semaphore) releaseLocked(n int) bool {
	var life goroutine.Life
	if s.crashed || len(s.holders) > 0 {
		_, life = goroutine.Caller()
	}
	switch {
	case life != nil && isClosed(life.Crashed()): // it is being unwound, and its permits have come back
		return true
	case n < 0 || n > s.line.used && !s.crashed:
		return false
	}
	s.line.used -= min(n, s.line.used)
	if len(s.holders) > 0 {
		s.noteReleasedLocked(life, n)
	}
	wakeNext(&s.line)
	return true
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func (s *Semaphore) noteHeldLocked(life goroutine.Life, n int) {
	if life == nil {
		return
	}
	if i := slices.IndexFunc(s.holders, func(h *holder) bool { return h.life == life }); i >= 0 {
		s.holders[i].n += n
		return
	}
	h := &holder{life: life, n: n}
	h.stop = life.OnCrash(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.line.used -= h.n
		s.crashed, h.n = true, 0
		wakeNext(&s.line)
	})
	s.holders = append(s.holders, h)
}

// noteReleasedLocked takes the permits from the caller's share, and what that lacks from the oldest of the others.
func (s *Semaphore) noteReleasedLocked(life goroutine.Life, n int) {
	excess := -s.line.used
	for _, h := range s.holders {
		if h.life == life {
			h.n = max(h.n-n, 0)
		}
		excess += h.n
	}
	s.holders = slices.DeleteFunc(s.holders, func(h *holder) bool {
		taken := min(max(excess, 0), h.n)
		h.n, excess = h.n-taken, excess-taken
		if h.n == 0 {
			h.stop()
		}
		return h.n == 0
	})
}

// A Mutex is a lock that may be held across a wait. It serves routines on any executors, and goroutines, first come first
// served. The zero value is unlocked. It must not be copied.
type Mutex struct {
	permit Semaphore
	owner  goroutine.Routine // or nil; guarded by permit's mu
}

// Lock waits as [Semaphore.Acquire] does. A routine that holds m already gets [promise.ErrDeadlock].
func (m *Mutex) Lock(ctx context.Context) error {
	if err := refuse(ctx); err != nil {
		return err
	}
	local, life := goroutine.Caller()
	caller, s := local.Running(), &m.permit
	s.mu.Lock()
	defer s.mu.Unlock()
	if caller != nil && caller == m.owner {
		return fmt.Errorf("executor: the routine holds this Mutex already: %w", promise.ErrDeadlock)
	}
	s.line.size = 1
	err := s.acquireLocked(ctx, 1, 0, local, life)
	if err == nil {
		m.owner = caller
	}
	return err
}

// Unlock unlocks m, whoever locked it. It panics if m is not locked.
func (m *Mutex) Unlock() {
	m.permit.mu.Lock()
	defer m.permit.mu.Unlock()
	m.owner = nil
	if !m.permit.releaseLocked(1) {
		panic("executor: unlock of unlocked Mutex")
	}
}
