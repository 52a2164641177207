// Package loglimit bounds the lines of a log that a peer can cause.
package loglimit

import (
	"sync"
	"time"
)

// Each kind of line is logged linesPerSpell times in a spell.
const (
	linesPerSpell = 10
	spellLength   = 10 * time.Second
	// maxKinds bounds the memory. Further kinds count as one.
	maxKinds = 1000
)

// Limits counts the lines of each kind. The zero value is ready, and any goroutine may use it.
type Limits struct {
	mu     sync.Mutex
	spells map[string]spell
}

type spell struct {
	began time.Time
	lines int
}

// Admit reports whether a line may be logged, and returns its args with what has been or will be left out.
func (l *Limits) Admit(kind string, now time.Time, args ...any) (_ []any, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spells == nil {
		l.spells = map[string]spell{}
	}
	if _, known := l.spells[kind]; !known && len(l.spells) >= maxKinds {
		kind = ""
	}
	s := l.spells[kind]
	if s.lines == 0 || now.Sub(s.began).Abs() >= spellLength {
		if s.lines > linesPerSpell {
			args = append(args, "left_out", s.lines-linesPerSpell)
		}
		s = spell{began: now}
	}
	s.lines++
	l.spells[kind] = s
	if s.lines == linesPerSpell {
		args = append(args, "further", "left out for up to "+spellLength.String())
	}
	return args, s.lines <= linesPerSpell
}

// TakeLeftOut returns how many lines were left out that no later line has told of, and starts afresh.
func (l *Limits) TakeLeftOut() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.spells {
		n += max(s.lines-linesPerSpell, 0)
	}
	l.spells = nil
	return n
}
