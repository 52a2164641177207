//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	priorities = 10
	batchSize  = 100
	batchAge   = 100 * time.Millisecond
)

var errRefused = errors.New("the service is full, or stopping")

type config struct {
	accepted, atOnce, attempts int
	timeout, grace             time.Duration
}

type event struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Priority int    `json:"priority,omitempty"`
	Body     string `json:"body,omitempty"`
}

type outcome struct {
	event
	Delivered  bool   `json:"delivered,omitempty"`
	HandedBack string `json:"handedBack,omitempty"`
}

// A service has a goroutine for each customer that has had an event in the last minute, and one for the log.
type service struct {
	config
	send     func(context.Context, event) error
	sending  context.Context
	giveUp   context.CancelFunc
	outcomes chan outcome
	closing  chan struct{}
	logged   chan error
	workers  sync.WaitGroup

	mu        sync.Mutex
	customers map[string]*customer
	unlogged  int
	stopping  bool
	underWay  int
	waiting   [priorities][]*customer // for a slot
}

type customer struct {
	backlog   []event // guarded by the service's mu
	more, may chan struct{}
}

func newService(cfg config, send func(context.Context, event) error, out io.Writer) *service {
	s := &service{
		config: cfg, send: send, customers: map[string]*customer{},
		outcomes: make(chan outcome, cfg.accepted), closing: make(chan struct{}), logged: make(chan error, 1),
	}
	s.sending, s.giveUp = context.WithCancel(context.Background())
	go func() { s.logged <- s.log(out) }()
	return s
}

func (s *service) accept(ev event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping || s.unlogged == s.accepted {
		return errRefused
	}
	s.unlogged++
	c := s.customers[ev.Customer]
	if c == nil {
		c = &customer{more: make(chan struct{}, 1), may: make(chan struct{}, 1)}
		s.customers[ev.Customer] = c
		name := ev.Customer
		s.workers.Go(func() { s.work(name, c) })
	}
	c.backlog = append(c.backlog, ev)
	select {
	case c.more <- struct{}{}:
	default:
	}
	return nil
}

func (s *service) work(name string, c *customer) {
	idle := time.NewTimer(time.Minute)
	var batch []event
	for leaving := false; ; {
		s.mu.Lock()
		batch, c.backlog = c.backlog, batch[:0]
		if leaving && len(batch) == 0 {
			delete(s.customers, name)
			s.mu.Unlock()
			return
		}
		s.mu.Unlock()
		for _, ev := range batch {
			o := outcome{event: event{ID: ev.ID, Customer: name}, Delivered: true}
			if err := s.deliver(c, ev); err != nil {
				o = outcome{event: ev, HandedBack: err.Error()}
			}
			s.outcomes <- o
		}
		idle.Reset(time.Minute)
		select {
		case <-c.more:
			leaving = false
		case <-idle.C:
			leaving = true
		case <-s.closing:
			leaving = true
		}
	}
}

func (s *service) deliver(c *customer, ev event) error {
	for attempt, delay := 1, time.Second; s.sending.Err() == nil; attempt, delay = attempt+1, 2*delay {
		s.takeSlot(c, ev.Priority)
		ctx, cancel := context.WithTimeout(s.sending, s.timeout)
		err := s.send(ctx, ev)
		cancel()
		s.leaveSlot()
		if err == nil || attempt == s.attempts {
			return err
		}
		select {
		case <-time.After(delay - rand.N(delay/5)):
		case <-s.sending.Done():
		}
	}
	return s.sending.Err()
}

// takeSlot needs no context, since those who have the slots end with the same one.
func (s *service) takeSlot(c *customer, priority int) {
	s.mu.Lock()
	full := s.underWay == s.atOnce
	if full {
		s.waiting[priority] = append(s.waiting[priority], c)
	} else {
		s.underWay++
	}
	s.mu.Unlock()
	if full {
		<-c.may
	}
}

func (s *service) leaveSlot() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for priority, line := range slices.Backward(s.waiting[:]) {
		if len(line) > 0 {
			line[0].may <- struct{}{}
			s.waiting[priority] = line[1:]
			return
		}
	}
	s.underWay--
}

func (s *service) log(out io.Writer) error {
	var text bytes.Buffer
	var o outcome
	lines, aged := json.NewEncoder(&text), time.NewTimer(batchAge)
	for open := true; open; {
		n := 0
		for due := false; open && !due && n < batchSize; {
			select {
			case o, open = <-s.outcomes:
				if open {
					n++
					_ = lines.Encode(&o) // it has only strings and numbers
				}
				if n == 1 {
					aged.Reset(batchAge)
				}
			case <-aged.C:
				due = n > 0
			}
		}
		if _, err := text.WriteTo(out); err != nil {
			return err
		}
		s.mu.Lock()
		s.unlogged -= n
		s.mu.Unlock()
	}
	return nil
}

func (s *service) stop() error {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	close(s.closing)
	defer time.AfterFunc(s.grace, s.giveUp).Stop()
	s.workers.Wait()
	close(s.outcomes)
	return <-s.logged
}
