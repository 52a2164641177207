package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
)

const (
	// saveSlots is how many moments in SaveEvery the saves are spread over.
	saveSlots = 256
	// leastCrowd is how many keys may always fall due together.
	leastCrowd = 64
	// retryGrain is how close two retries are when they share a timer.
	retryGrain = 10 * time.Millisecond
)

// A saver says when the keys of a shard are due to be saved. Keys that fall due together share a timer.
type saver[S any] struct {
	shard   *shard[S]
	slots   map[time.Duration]*slot[S]
	spill   int           // the earlier slot that was last used
	due     [][]*entry[S] // wait for their visit
	running int           // saves
	pumping bool
}

type slot[S any] struct {
	keys  []*entry[S]
	timer *timers.Timer
}

// addChanged lists k for as late as SaveEvery allows. If that moment has more than its share, k takes an earlier one.
func (v *saver[S]) addChanged(k *entry[S]) {
	s := v.shard
	width := max(s.cfg.SaveEvery/saveSlots, 1)
	at := seam.After(s.core().now(), s.cfg.SaveEvery) / width * width
	if last := v.slots[at]; last != nil && len(last.keys) >= max(leastCrowd, 2*int(s.live.Load())/saveSlots) {
		v.spill = v.spill%(saveSlots-2) + 1
		at -= time.Duration(v.spill) * width
	}
	v.add(k, at)
}

func (v *saver[S]) addFailed(k *entry[S], wait time.Duration) {
	v.add(k, (v.shard.core().now()+wait)/retryGrain*retryGrain+retryGrain)
}

func (v *saver[S]) add(k *entry[S], at time.Duration) {
	k.store.listed = true
	s := v.slots[at]
	if s == nil {
		core := v.shard.core()
		s = &slot[S]{timer: core.after(at-core.now(), func() {
			v.due = append(v.due, v.slots[at].keys)
			delete(v.slots, at)
			v.pump()
		})}
		v.slots[at] = s
	}
	s.keys = append(s.keys, k)
}

// pump visits the keys that are due, while there is room for their saves.
func (v *saver[S]) pump() {
	if v.pumping {
		return
	}
	v.pumping = true
	defer func() { v.pumping = false }()
	for len(v.due) > 0 && v.running < maxLeaving {
		keys := v.due[0]
		v.due[0] = keys[1:]
		if len(keys) == 1 {
			v.due[0], v.due = nil, v.due[1:]
		}
		keys[0].look()
	}
}

// clear is for a shard that has no live key, and so should wake nobody.
func (v *saver[S]) clear() {
	for at, s := range v.slots {
		s.timer.Cancel()
		v.due = append(v.due, s.keys)
		delete(v.slots, at)
	}
	for _, keys := range v.due {
		for _, k := range keys {
			k.store.listed = false
		}
	}
	v.due = nil
}
