//go:build linux

package tasks

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/executor"
)

// A token goes round a ring of actors, in whole laps, until the end. The actor that has it owns it.
type token struct {
	actors, due, hops int
	end               time.Time
	done              chan struct{}
}

// visit checks that it is the turn of the actor at place, and reports whether that should pass the token on.
func (t *token) visit(place int) bool {
	if place != t.due {
		panic(fmt.Sprintf("the token came to actor %d in place of %d", place, t.due))
	}
	t.hops++
	if t.due++; t.due < t.actors {
		return true
	}
	if t.due = 0; time.Until(t.end) > 0 {
		return true
	}
	t.done <- struct{}{}
	return false
}

// actors sends a token round size actors, and counts its hops.
func (b bench) actors() stats.Sample {
	t := &token{actors: b.size, done: make(chan struct{})}
	var send func()
	switch b.subject {
	case Channel:
		send = goroutineRing(t)
	case ProtoActor:
		send = protoActorRing(t)
	default:
		send = eddyRing(b.start(short).eddy, t)
	}
	return b.measure(func(end time.Time) int {
		t.hops, t.end = 0, end
		send()
		<-t.done
		return t.hops
	})
}

func eddyRing(e *executor.Executor, t *token) (send func()) {
	type member struct{ place, next int }
	ring := make([]*executor.Actor[member], t.actors)
	for i := range ring {
		state := &member{place: i, next: (i + 1) % len(ring)}
		ring[i] = executor.NewActor(e, func(*executor.Actor[member]) *member { return state }, executor.ActorConfig{})
	}
	var pass func(*member)
	pass = func(m *member) {
		if t.visit(m.place) {
			must(ring[m.next].Tell(pass))
		}
	}
	return func() { must(ring[0].Tell(pass)) }
}

func goroutineRing(t *token) (send func()) {
	ring := make([]chan *token, t.actors)
	for i := range ring {
		ring[i] = make(chan *token, 1)
	}
	for i, mailbox := range ring {
		next := ring[(i+1)%len(ring)]
		go func() {
			for t := range mailbox {
				if t.visit(i) {
					next <- t
				}
			}
		}()
	}
	return func() { ring[0] <- t }
}

func protoActorRing(t *token) (send func()) {
	quiet := actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })
	root, ring := actor.NewActorSystem(quiet).Root, make([]*actor.PID, t.actors)
	for i := range ring {
		next := (i + 1) % len(ring)
		ring[i] = root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
			if t, ok := c.Message().(*token); ok && t.visit(i) {
				c.Send(ring[next], t)
			}
		}))
	}
	return func() { root.Send(ring[0], t) }
}
