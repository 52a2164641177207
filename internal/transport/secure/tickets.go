package secure

import (
	"context"
	"crypto/tls"
	"slices"
	"sync"

	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// A lost ticket costs a full handshake at worst, so tickets are dropped where they would pile up.
const (
	maxPendingTickets = 16   // of one stream, which keeps the newest
	maxStoring        = 1024 // streams of one Limiter that are calling Put
)

// A ticketStore is the user's ClientSessionCache as crypto/tls sees it. A TLS 1.3 ticket comes after the handshake, and
// so on the loop, from where it is passed to a goroutine. A stream has one at a time, which keeps the tickets in order.
type ticketStore struct {
	// Fixed at construction.
	tls.ClientSessionCache
	shield  *shield
	crew    *crew
	limiter *Limiter
	fail    func(error)

	mu      sync.Mutex
	pending []ticket
	storing bool // it stays set after a panic, so that the cache is not called again
}

type ticket struct {
	key     string
	session *tls.ClientSessionState
}

// Put implements [tls.ClientSessionCache].
func (t *ticketStore) Put(key string, session *tls.ClientSessionState) {
	if !t.shield.onLoop {
		t.ClientSessionCache.Put(key, session)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.storing {
		if t.limiter.storing.Add(1) > maxStoring {
			t.limiter.storing.Add(-1)
			return
		}
		t.storing = true
		t.crew.start(context.Background(), t.store)
	}
	if len(t.pending) == maxPendingTickets {
		t.pending = slices.Delete(t.pending, 0, 1)
	}
	t.pending = append(t.pending, ticket{key, session})
}

// store gives the cache the tickets that are pending. Later ones get a goroutine of their own, since work that has
// rejoined a simulation must not block.
func (t *ticketStore) store(rejoin func()) {
	t.mu.Lock()
	batch := t.pending
	t.pending = nil
	t.mu.Unlock()

	var err error
	defer func() { // even after a Goexit
		rejoin()
		t.endBatch(err)
	}()
	trap.Run(func() {
		for _, next := range batch {
			t.ClientSessionCache.Put(next.key, next.session)
		}
	}, func(fault *promise.PanicError) { err = fault })
}

func (t *ticketStore) endBatch(err error) {
	if err != nil {
		t.limiter.storing.Add(-1)
		t.fail(err)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.storing = len(t.pending) > 0; t.storing {
		t.crew.start(context.Background(), t.store)
	} else {
		t.limiter.storing.Add(-1)
	}
}
