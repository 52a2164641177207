package secure

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
)

// A Limiter bounds the handshakes of many streams, in two ways.
//
// A handshake needs one of Max turns for each burst, and gives it back before it waits for its peer, so no peer can
// keep one. It also needs one of Max+Spare places from its first burst to its end, since it has a goroutine for so
// long. A peer can keep that, but only until another handshake needs it: see [Limiter.sweep].
type Limiter struct {
	Max, Spare int

	storing atomic.Int32 // the streams that have a goroutine for their ClientSessionCache

	mu        sync.Mutex
	turns     int // that are taken
	places    int // that are taken
	evicted   int // the places whose holders have been told to leave
	forTurn   queue
	forPlace  queue
	favored   queue       // wait for a place too, ahead of forPlace
	parked    queue       // wait for their peers, and may be evicted
	stopSweep func() bool // is set while a sweep is due
}

type queue = list.List[*slot]

// A slot is one handshake's standing at a Limiter.
type slot struct {
	// Fixed at construction.
	limiter *Limiter
	host    seam.Host
	patient bool   // it is never evicted
	wake    func() // is called when take or isEvicted has a new answer

	// Guarded by the limiter's mu.
	node     list.Node[*slot]
	queue    *queue // the one that node is in, or nil
	hasPlace bool
	hasTurn  bool
	evicted  bool
	parkedAt time.Duration
	waited   time.Duration // for the peer, before parkedAt
}

// moveLocked puts s at the back of to, or in no queue if that is nil.
func (s *slot) moveLocked(to *queue) {
	if s.queue != nil {
		s.queue.Remove(&s.node)
	}
	if s.queue, s.node.Value = to, s; to != nil {
		to.Push(&s.node)
	}
}

// take reports whether s may run a burst, and otherwise has it wait.
func (s *slot) take() bool {
	l := s.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case s.queue == &l.parked:
		s.waited += s.host.Elapsed() - s.parkedAt
		l.askTurnLocked(s)
	case s.hasTurn || s.queue != nil:
	case s.hasPlace:
		l.askTurnLocked(s)
	case l.places-l.Spare < l.Max:
		l.admitLocked(s)
	default:
		s.moveLocked(&l.forPlace)
		l.planSweepLocked(s.host)
	}
	return s.hasTurn
}

func (l *Limiter) admitLocked(s *slot) {
	l.places++
	s.hasPlace = true
	l.askTurnLocked(s)
}

func (l *Limiter) askTurnLocked(s *slot) {
	if s.hasTurn = l.turns < l.Max; s.hasTurn {
		l.turns++
		s.moveLocked(nil)
	} else {
		s.moveLocked(&l.forTurn)
	}
}

// park gives back the turn of a handshake that now waits for its peer.
func (s *slot) park() {
	l := s.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.freeTurnLocked(s)
	if !s.patient {
		s.parkedAt = s.host.Elapsed()
		s.moveLocked(&l.parked)
	}
}

// give frees all that s has, and ends any wait. A second call does nothing.
func (s *slot) give() {
	l := s.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	s.moveLocked(nil)
	l.freeTurnLocked(s)
	l.freePlaceLocked(s)
	if l.stopSweep != nil && l.nextForPlaceLocked() == nil && l.stopSweep() {
		l.stopSweep = nil
	}
}

func (l *Limiter) freeTurnLocked(s *slot) {
	if !s.hasTurn {
		return
	}
	s.hasTurn = false
	l.turns--
	if next := l.forTurn.Front(); next != nil {
		l.askTurnLocked(next.Value)
		next.Value.wake()
	}
}

func (l *Limiter) freePlaceLocked(s *slot) {
	if !s.hasPlace {
		return
	}
	if s.evicted {
		l.evicted--
	}
	s.hasPlace = false
	l.places--
	if next := l.nextForPlaceLocked(); next != nil {
		if l.admitLocked(next); next.hasTurn {
			next.wake()
		}
	}
}

func (l *Limiter) nextForPlaceLocked() *slot {
	for _, q := range [...]*queue{&l.favored, &l.forPlace} {
		if n := q.Front(); n != nil {
			return n.Value
		}
	}
	return nil
}
