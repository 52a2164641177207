package secure

import (
	"sync"

	"github.com/eddy/eddy/internal/core/list"
)

// A Limiter lets Max handshakes be under way, and the others wait in the order they came.
type Limiter struct {
	Max int

	mu      sync.Mutex
	running int
	waiting list.List[*slot]
}

// A slot is one handshake's place at a Limiter, whose mu guards it.
type slot struct {
	limiter *Limiter
	granted func() // is called when a handshake that had to wait may run
	node    list.Node[*slot]
	asked   bool
	held    bool
}

func (t *slot) init(l *Limiter, granted func()) { t.limiter, t.granted, t.node.Value = l, granted, t }

// take reports whether t may run, and otherwise has it wait.
func (t *slot) take() bool {
	l := t.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case t.asked:
	case l.running < l.Max:
		l.running++
		t.held = true
	default:
		l.waiting.Push(&t.node)
	}
	t.asked = true
	return t.held
}

// give frees the slot, or ends the wait for it. A second call does nothing.
func (t *slot) give() {
	l := t.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Remove(&t.node); !t.held {
		return
	}
	t.held = false
	if next := l.waiting.Front(); next != nil {
		l.waiting.Remove(next)
		next.Value.held = true
		next.Value.granted()
	} else {
		l.running--
	}
}
