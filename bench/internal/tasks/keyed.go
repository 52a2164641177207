//go:build linux

package tasks

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/executor"
)

// These subjects have actors that are made by hand. They are found by their place in a slice, or in a map with no lock.
const (
	Tell        = "eddy Tell"
	TellFromMap = "map and Tell"
)

const keyLength = 16

// A population has size actors, each with a counter as its state. The states and the keys are made beforehand.
type population struct {
	keys   []string
	states []int
	send   func(i int, msg func(*int))
}

func (b bench) population() *population {
	p := &population{keys: make([]string, b.size), states: make([]int, b.size)}
	for i := range p.keys {
		p.keys[i] = fmt.Sprintf("%0*d", keyLength, i)
	}
	switch b.subject {
	case Channel:
		p.onGoroutines()
	case Tell, TellFromMap:
		p.byHand(bench{subject: Executor}.start(short).eddy, b.subject == TellFromMap)
	default:
		p.inDirectory(b.start(short).eddy)
	}
	return p
}

func (p *population) inDirectory(e *executor.Executor) {
	loaded := 0
	d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
		Init: func(context.Context, string, *executor.Actor[int]) (*int, error) {
			loaded++
			return &p.states[loaded-1], nil
		},
		OnStop:      func(context.Context, string, *int, error) error { return nil },
		IdleTimeout: time.Hour,
	})
	must(err)
	p.send = func(i int, msg func(*int)) { must(d.Tell(p.keys[i], msg)) }
}

func (p *population) byHand(e *executor.Executor, fromMap bool) {
	actors := make([]*executor.Actor[int], len(p.keys))
	for i := range actors {
		actors[i] = executor.NewActor(e, func(*executor.Actor[int]) *int { return &p.states[i] }, executor.ActorConfig{})
	}
	p.send = func(i int, msg func(*int)) { must(actors[i].Tell(msg)) }
	if fromMap {
		byKey := map[string]*executor.Actor[int]{}
		for i, key := range p.keys {
			byKey[strings.Clone(key)] = actors[i]
		}
		p.send = func(i int, msg func(*int)) { must(byKey[p.keys[i]].Tell(msg)) }
	}
}

func (p *population) onGoroutines() {
	var mu sync.Mutex
	mailboxes := map[string]chan func(*int){}
	p.send = func(i int, msg func(*int)) {
		mu.Lock()
		mailbox := mailboxes[p.keys[i]]
		if mailbox == nil {
			mailbox = make(chan func(*int), 1)
			mailboxes[p.keys[i]] = mailbox
			go func() {
				for msg := range mailbox {
					msg(&p.states[i])
				}
			}()
		}
		mu.Unlock()
		mailbox <- msg
	}
}

// sweep sends every actor a message, a thousand at a time.
func (p *population) sweep() {
	var ran sync.WaitGroup
	done := func(*int) { ran.Done() }
	for i := range p.keys {
		ran.Add(1)
		if p.send(i, done); i%1000 == 0 {
			ran.Wait()
		}
	}
	ran.Wait()
}

// keyedMemory is what size live actors take beyond their states and keys.
func (b bench) keyedMemory() stats.Sample {
	p := b.population()
	must(b.warm())
	before, start := liveBytes(), time.Now()
	p.sweep()
	elapsed := time.Since(start)
	each := (liveBytes() - before) / float64(b.size)
	if b.subject != Channel {
		each -= keyLength // a directory has a copy of its own
	}
	p.sweep() // they were all alive until now
	return stats.Sample{"live": each, "time": float64(elapsed) / float64(b.size)}
}

// keyedRing has each of size actors pass a token to the next.
func (b bench) keyedRing() stats.Sample {
	p, t := b.population(), &token{actors: b.size, done: make(chan struct{})}
	p.sweep()
	var pass func(*int)
	pass = func(visits *int) {
		if *visits++; t.visit(t.due) {
			p.send(t.due, pass)
		}
	}
	return b.measure(func(end time.Time) int {
		before := p.states[0]
		t.hops, t.end = 0, end
		p.send(0, pass)
		<-t.done
		if laps := p.states[0] - before; laps*b.size != t.hops {
			panic(fmt.Sprintf("one actor had %d of %d messages", laps, t.hops))
		}
		return t.hops
	})
}

// keyedFlood has one goroutine send to all of size actors, in an order that is not that of their addresses.
func (b bench) keyedFlood() stats.Sample {
	p, ran, done := b.population(), new(counter), make(chan struct{})
	p.sweep()
	count := func(*int) {
		if ran.add(); ran.n%burst == 0 {
			done <- struct{}{}
		}
	}
	next := 0
	return b.measure(repeat(func() int {
		for range burst {
			p.send(next, count)
			next = (next + 7919) % b.size
		}
		<-done
		return burst
	}))
}
