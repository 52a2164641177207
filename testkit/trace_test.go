package testkit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// relay runs a task, a timer and a listener, each caused by the last, and returns the trace that is expected.
func relay(s *testkit.Sim) testkit.Trace {
	a, twin := s.Executor("a"), s.Executor("a")
	p := promise.New[int](a)
	p.Future().OnComplete(func(int, error) {})
	var scheduled, resolved string
	executed := nextLine()
	_ = a.Execute(func() {
		scheduled = nextLine()
		_, _ = twin.Schedule(time.Second, func() {
			resolved = nextLine()
			p.Resolve(1)
		})
	})
	s.Advance(time.Second)
	return testkit.Trace{
		{Step: 1, Track: "a", What: "task", Site: executed},
		{Step: 2, At: time.Second, Track: "a#2", What: "timer", Site: scheduled, Cause: 1},
		{Step: 3, At: time.Second, Track: "a", What: "listener", Site: resolved, Cause: 2},
	}
}

func TestATraceHasEachStepsTimeExecutorAndLine(t *testing.T) {
	s := testkit.New(t)
	want := relay(s)
	assert.Equal(t, want, s.Trace())
	assert.Equal(t, fmt.Sprintf(`step  time  executor  what
1     0s    a         task from %s
2     1s    a#2       timer from %s
3     1s    a         listener from %s
`, want[0].Site, want[1].Site, want[2].Site), s.Trace().String())
}

func TestAFailuresTraceEndsAtTheFirstError(t *testing.T) {
	var want testkit.Trace
	failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		want = relay(s)
		t.Error("here")
		relay(s)
	})
	require.NotNil(t, failure)
	assert.Equal(t, want, failure.Trace)
}

func TestAChannelsCallbacksAreTracedToTheLineThatListened(t *testing.T) {
	s := testkit.New(t)
	site := nextLine()
	_, _ = s.Loop("server").Listen("tcp", ":80", echo(), loop.ConnConfig{})
	p, err := s.Dial("client", "server:80")
	require.NoError(t, err)
	p.Send("hi")
	assert.Regexp(t, `network +client > server: data, 2 B\n\d+ +0s +server +channel from `+site+`\n`, s.Trace().String())
}

func TestALongTraceKeepsItsEnd(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds under the race detector, on one goroutine")
	}
	const steps = 100_010
	s := testkit.NewWith(t, testkit.Config{MaxSteps: 2 * steps})
	rally(s, steps)
	trace := s.Trace()
	assert.Equal(t, 50_010, len(trace)) //nolint:testifylint // Len would print them all
	assert.Equal(t, steps, trace[len(trace)-1].Step)
}

func TestAChromeTraceHasATrackAnExecutorAndAnArrowACause(t *testing.T) {
	s := testkit.New(t)
	want := relay(s)
	var out bytes.Buffer
	require.NoError(t, s.Trace().WriteChrome(&out))
	var file struct {
		TraceEvents []struct {
			Name, Ph         string
			Ts, Dur, Tid, ID int
			Args             map[string]string
		}
	}
	require.NoError(t, json.Unmarshal(out.Bytes(), &file))

	tracks := map[int]string{}
	var drawn []string
	for _, e := range file.TraceEvents {
		switch e.Ph {
		case "M":
			require.Equal(t, "thread_name", e.Name)
			tracks[e.Tid] = e.Args["name"]
		case "X":
			drawn = append(drawn, fmt.Sprintf("%s %d+%d %s", tracks[e.Tid], e.Ts, e.Dur, e.Name))
		default:
			drawn = append(drawn, fmt.Sprintf("%s %d %s%d", tracks[e.Tid], e.Ts, e.Ph, e.ID))
		}
	}
	assert.Equal(t, []string{
		"a 0+10 task from " + want[0].Site,
		"a#2 1000000+10 timer from " + want[1].Site, "a 1 s2", "a#2 1000001 f2",
		"a 1000010+10 listener from " + want[2].Site, "a#2 1000001 s3", "a 1000011 f3",
	}, drawn)

	out.Reset()
	require.NoError(t, testkit.Trace{}.WriteChrome(&out))
	assert.JSONEq(t, `{"traceEvents": []}`, out.String())
}
