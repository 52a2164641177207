package netpoll

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

// Poll looks for events without blocking, and reports whether [Poller.Next] has any. It does not look while some
// are left from before.
func (p *Poller[T]) Poll() (bool, error) { return p.Wait(0) }

// Wait is like [Poller.Poll], but blocks until there is an event, Wake is called or the timeout passes. A negative
// timeout is none. It may return sooner for no reason. On Linux it is precise to microseconds, and leaves its
// share of GOMAXPROCS to other goroutines, at the latest after a millisecond or two.
//
// A kernel object that fails, or keeps returning early with nothing, is replaced as by [Poller.Rebuild]. Wait
// returns an error only if that fails too.
func (p *Poller[T]) Wait(timeout time.Duration) (bool, error) {
	if p.selector == nil {
		return false, net.ErrClosed
	}
	if len(p.events) > 0 {
		return true, nil
	}
	var n int
	var early bool
	var err error
	if timeout == 0 {
		n, err = p.selector.poll(p.buffer[:])
	} else {
		start := time.Now()
		n, err = p.selector.sleep(p.buffer[:], timeout)
		early = !p.woken.Swap(false) && (timeout < 0 || time.Since(start) < timeout)
	}
	if n > 0 {
		p.keep(p.buffer[:n])
	}

	switch {
	case len(p.events) > 0:
		p.fruitless = 0
	case n > 0 || early:
		p.fruitless++
	case timeout != 0:
		p.fruitless = 0
	}
	if err != nil || p.fruitless >= maxFruitless {
		p.fruitless = 0
		if failed := p.Rebuild(); failed != nil {
			return false, errors.Join(err, failed)
		}
	}
	return len(p.events) > 0, nil
}

// keep queues those of found that somebody is waiting for.
func (p *Poller[T]) keep(found []event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.events = slices.DeleteFunc(found, func(e event) bool {
		s := p.findLocked(e.token)
		return s == nil || s.interest&e.ready == 0
	})
}

// Next returns the next of the events found, as far as its registration is still interested in it.
func (p *Poller[T]) Next() (value T, ready Events, ok bool) {
	if len(p.events) == 0 {
		return value, 0, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.events) > 0 {
		e := p.events[0]
		p.events = p.events[1:]
		if s := p.findLocked(e.token); s != nil && s.interest&e.ready != 0 {
			return s.value, s.interest & e.ready, true
		}
	}
	return value, 0, false
}

// Rebuild moves every registration to a new kernel object. Tokens stay valid, and no event or wake-up is lost.
// If it fails, nothing has changed.
func (p *Poller[T]) Rebuild() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.selector == nil {
		return net.ErrClosed
	}
	fresh, err := p.newSelector()
	if err != nil {
		return fmt.Errorf("netpoll: rebuild: %w", err)
	}
	for i, s := range p.slots {
		if s.generation%2 == 0 {
			continue
		}
		if err := fresh.add(s.fd, Token{uint32(i), s.generation}, s.interest); err != nil {
			return errors.Join(fmt.Errorf("netpoll: rebuild: descriptor %d: %w", s.fd, err), fresh.close())
		}
	}
	_ = p.selector.close() // it is being replaced because it may be broken
	p.selector = fresh
	p.woken.Store(true)
	fresh.wake() // the old one may have held a wake-up
	p.rebuilds.Add(1)
	return nil
}

// Rebuilds returns how often the kernel object has been replaced, on request or not.
func (p *Poller[T]) Rebuilds() uint64 { return p.rebuilds.Load() }
