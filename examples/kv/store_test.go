package main

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

// A session is a server without a network, on an executor under virtual time.
type session struct {
	*server
	t *testing.T
	e *executor.Executor
}

func inSession(t *testing.T, test func(s session)) {
	synctest.Test(t, func(t *testing.T) {
		e, err := executor.New(executor.Config{Unlocked: true})
		require.NoError(t, err)
		defer func() { assert.NoError(t, e.Shutdown(context.Background())) }()
		test(session{&server{keys: newStore(e)}, t, e})
	})
}

func (s session) onLoop(task func()) {
	synctest.Wait()
	require.NoError(s.t, s.e.Execute(task))
	synctest.Wait()
}

func (s session) run(request string) string {
	args, _, err := new(parser).parse([]byte(request+"\n"), nil)
	assert.NoError(s.t, err)
	s.out = nil
	s.execute(args)
	return string(s.out)
}

func (s session) expect(request string, reply ...string) {
	s.onLoop(func() { assert.Equal(s.t, lines(reply...), s.run(request), request) })
}

func (s session) expectKeys(n int) { s.onLoop(func() { assert.Len(s.t, s.keys.entries, n) }) }

// Guarantee T1.
func TestAKeyExpiresOnTimeWithoutBeingLookedAt(t *testing.T) {
	inSession(t, func(s session) {
		s.expect("SET a v PX 1500", "+OK")
		s.expect("SET b v EX 9 EX 3", "+OK")
		s.expect("TTL a", ":2")
		time.Sleep(1500*time.Millisecond - 1)
		s.expect("TTL a", ":0")
		time.Sleep(time.Nanosecond)
		s.expectKeys(1)
		time.Sleep(1500 * time.Millisecond)
		s.expectKeys(0)
	})
}

// Guarantee T4.
func TestAnOldTimerDoesNotTakeANewValue(t *testing.T) {
	for name, requests := range map[string][]string{
		"set":         {"SET k 1"},
		"set with ex": {"SET k 1 EX 60"},
		"expire":      {"EXPIRE k 60"},
		"del":         {"DEL k", "INCR k"},
		"expire now":  {"EXPIRE k 0", "INCR k"},
	} {
		t.Run(name, func(t *testing.T) {
			inSession(t, func(s session) {
				s.expect("SET k 1 EX 1", "+OK")
				for _, request := range requests {
					s.onLoop(func() { s.run(request) })
				}
				time.Sleep(59 * time.Second)
				s.expect("GET k", "$1", "1")
			})
		})
	}
}

func TestIncrKeepsTheTimeToLive(t *testing.T) {
	inSession(t, func(s session) {
		s.expect("SET k 1 EX 10", "+OK")
		time.Sleep(4 * time.Second)
		s.expect("INCR k", ":2")
		s.expect("TTL k", ":6")
		time.Sleep(6 * time.Second)
		s.expect("INCR k", ":1")
		s.expect("TTL k", ":-1")
	})
}

func TestATimeToLiveMayBeLongerThanAnyDuration(t *testing.T) {
	inSession(t, func(s session) {
		s.expect("SET k v EX 9000000000000000", "+OK")
		time.Sleep(time.Hour)
		s.expect("TTL k", ":8999999999996400")
	})
}

func TestAKeyIsGoneEvenIfItsTimerIsLate(t *testing.T) {
	inSession(t, func(s session) {
		s.onLoop(func() {
			s.run("SET k 5 PX 1")
			time.Sleep(time.Second) // holds up the executor, and so the timer
			assert.Equal(s.t, lines(":1"), s.run("INCR k"))
		})
		time.Sleep(time.Minute)
		s.expect("GET k", "$1", "1")
	})
}

func TestCommonRequestsDoNotAllocate(t *testing.T) {
	s := &server{keys: &store{entries: map[string]*entry{}}}
	batch := []byte(encode("SET", "key", "value") + encode("GET", "key") + encode("INCR", "n") + "PING\r\n")
	var p parser
	allocations := testing.AllocsPerRun(100, func() {
		s.out = s.out[:0]
		var size int
		for in := batch; len(in) > 0; in = in[size:] {
			s.args, size, _ = p.parse(in, s.args[:0])
			s.execute(s.args)
		}
	})
	assert.Zero(t, allocations)
	assert.Equal(t, lines("+OK", "$5", "value", ":101", "+PONG"), string(s.out))
}
