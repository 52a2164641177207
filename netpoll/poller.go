package netpoll

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxEvents = 256 // from one look at the kernel

	// A kernel object that returns early with nothing this many times in a row is replaced.
	maxFruitless = 512
)

// A Token stands for one registration. The zero Token stands for none.
type Token struct{ slot, generation uint32 }

type event struct {
	token Token
	ready Events
}

// A selector is a kernel's readiness interface, level-triggered. A descriptor whose interest is empty is reported
// at most once, whatever happens to it. poll and sleep belong to one goroutine, and a signal makes neither fail.
type selector interface {
	add(fd FD, token Token, interest Events) error
	change(fd FD, token Token, from, to Events) error
	remove(fd FD, interest Events) error
	poll(into []event) (int, error)
	// sleep is poll that waits for an event, for wake, or for the timeout if that is not negative.
	sleep(into []event, timeout time.Duration) (int, error)
	// wake ends the current sleep, or else the next.
	wake()
	close() error
}

// A Poller watches descriptors, and knows each by a value of type T.
//
// Poll, Wait, Next, Transfer, Rebuild and Close are for one goroutine at a time. Any may call the other methods.
type Poller[T any] struct {
	// Fixed at construction.
	backend     Backend
	newSelector func() (selector, error)

	registered atomic.Int64
	rebuilds   atomic.Uint64
	woken      atomic.Bool

	// Guarded by mu. The polling goroutine alone writes selector, so it may read it without.
	mu       sync.Mutex
	selector selector // nil once closed
	slots    []slot[T]
	free     []uint32

	// The polling goroutine's own.
	ring      ring // or nil
	buffer    [maxEvents]event
	events    []event // the part of buffer that Next has yet to return
	fruitless int
}

type slot[T any] struct {
	value      T
	fd         FD
	generation uint32 // odd while in use
	interest   Events
}

// New returns a poller on the given back end.
func New[T any](backend Backend) (*Poller[T], error) {
	p := &Poller[T]{backend: Backend(strings.ToLower(strings.TrimSpace(string(backend))))}
	if err := p.choose(); err != nil {
		return nil, fmt.Errorf("netpoll: back end %q: %w", backend, err)
	}
	s, err := p.newSelector()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("netpoll: %w", err), p.closeRing())
	}
	p.selector = s
	return p, nil
}

// Backend returns the back end in use.
func (p *Poller[T]) Backend() Backend { return p.backend }

// Len returns the number of registrations.
func (p *Poller[T]) Len() int { return int(p.registered.Load()) }

// Add registers fd. Remove it before closing it.
func (p *Poller[T]) Add(fd FD, interest Events, value T) (Token, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.selector == nil {
		return Token{}, net.ErrClosed
	}
	if len(p.free) == 0 {
		p.free, p.slots = append(p.free, uint32(len(p.slots))), append(p.slots, slot[T]{})
	}
	i := p.free[len(p.free)-1]
	token := Token{i, p.slots[i].generation + 1}
	if err := p.selector.add(fd, token, interest); err != nil {
		return Token{}, err
	}
	p.free, p.slots[i] = p.free[:len(p.free)-1], slot[T]{value, fd, token.generation, interest}
	p.registered.Add(1)
	return token, nil
}

// Set changes what a registration is interested in. With no interest it is silent, even if the peer hangs up.
func (p *Poller[T]) Set(token Token, interest Events) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.findLocked(token)
	if s == nil {
		return net.ErrClosed
	}
	if s.interest != interest {
		if err := p.selector.change(s.fd, token, s.interest, interest); err != nil {
			return err
		}
		s.interest = interest
	}
	return nil
}

// Remove ends a registration, even if it returns an error. Next returns no more events for it, not even those
// that were found already.
func (p *Poller[T]) Remove(token Token) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.findLocked(token)
	if s == nil {
		return net.ErrClosed
	}
	err := p.selector.remove(s.fd, s.interest)
	*s = slot[T]{generation: s.generation + 1}
	if s.generation != 0 { // a slot that has used up its generations is retired
		p.free = append(p.free, token.slot)
	}
	p.registered.Add(-1)
	return err
}

// findLocked returns the slot of a current registration, or nil.
func (p *Poller[T]) findLocked(token Token) *slot[T] {
	if int(token.slot) < len(p.slots) && token.generation%2 == 1 && p.slots[token.slot].generation == token.generation {
		return &p.slots[token.slot]
	}
	return nil
}

// Wake ends the current Wait, or else the next.
func (p *Poller[T]) Wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.selector != nil {
		p.woken.Store(true)
		p.selector.wake()
	}
}

// Close releases the poller's own descriptors, and ends every registration. It closes none of theirs.
func (p *Poller[T]) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.selector == nil {
		return net.ErrClosed
	}
	err := errors.Join(p.selector.close(), p.closeRing())
	p.selector, p.slots, p.free, p.events = nil, nil, nil, nil
	p.registered.Store(0)
	return err
}
