package executor

import (
	"runtime"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/waits"
)

// A pause is the source of the future of a Sleep or the like. It is in the account for as long as something waits for
// that future, and idle if it is due beyond the shutdown's horizon.
type pause struct {
	timers.Pause
	e       *Executor
	entry   workEntry
	callers []uintptr
	awaited waits.Awaited // written under the future's lock and the executor's
}

const submitAfter = "SubmitAfter"

func (e *Executor) newPause(of timers.Pause) waits.Watcher {
	p := &pause{Pause: of, e: e}
	p.entry = workEntry{work: p, kind: timedWork}
	if of.Length >= timers.LongPause {
		p.callers = make([]uintptr, 8)
		runtime.Callers(2, p.callers)
	}
	return p
}

func (*pause) WaitsFor(*waits.Search) waits.Node { return nil }

func (p *pause) SetAwaited(awaited waits.Awaited) {
	if awaited == p.awaited {
		return
	}
	e := p.e
	e.mu.Lock()
	defer e.mu.Unlock()
	was := p.awaited
	p.awaited = awaited
	switch {
	case awaited == waits.No:
		e.settleLocked(&p.entry)
	case was == waits.No && e.shutdown.stage < seam.Closed:
		p.entry.idle = p.Due > e.shutdown.horizon
		e.account.add(&p.entry, p.Due-p.Length)
	}
}

func (p *pause) describe() string {
	if p.awaited == waits.Perhaps && p.What != submitAfter { // a select may have gone on long ago, and nothing else was to happen
		return ""
	}
	if line := site.First(p.callers...); line != site.Unknown {
		return p.What + " at " + line
	}
	return p.What
}

func (p *pause) giveUp() bool {
	p.Cut(ErrShutdown)
	return true
}

// limitPausesLocked brings the horizon closer for a call to shut down, if that is what it asks for.
func (e *Executor) limitPausesLocked(timeout time.Duration) {
	s := &e.shutdown
	if timeout == seam.Never && s.stage > seam.Serving {
		return
	}
	horizon := seam.After(e.seams.Host.Elapsed(), finite(timeout))
	if timeout != seam.Never {
		s.halfway = min(s.halfway, horizon-timeout/2)
	}
	if horizon >= s.horizon {
		return
	}
	s.horizon = horizon
	for w := range e.account.entries[timedWork].All() {
		p, _ := w.work.(*pause)
		e.account.setIdle(w, p.Due > horizon)
	}
}

// finite returns what stands for a shutdown's timeout where one is needed.
func finite(timeout time.Duration) time.Duration {
	if timeout == seam.Never {
		return DefaultShutdownTimeout
	}
	return timeout
}
