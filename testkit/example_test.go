package testkit_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// inTest stands in for the test that an example does not have.
func inTest(test func(t testing.TB)) {
	if log, failed, _ := testkit.Record(nameless{}, test); failed {
		fmt.Println(log)
	}
}

type nameless struct{ testing.TB }

func (nameless) Name() string { return "" }

func ExampleNew() {
	inTest(func(t testing.TB) {
		s := testkit.New(t)
		e := s.Executor("worker")
		ticks := 0
		_, err := e.ScheduleAtFixedRate(time.Minute, time.Minute, func() { ticks++ })
		require.NoError(t, err)

		s.Advance(time.Hour)
		fmt.Println(ticks, s.Now().Format(time.TimeOnly))
	})
	// Output: 60 01:00:00
}

func ExampleAwait() {
	inTest(func(t testing.TB) {
		s := testkit.New(t)
		e := s.Executor("worker")
		slow := executor.SubmitAfter(e, time.Hour, func() (int, error) { return 42, nil })
		_, err := testkit.Await(s, scheduled.Timeout(e, slow, time.Minute))
		fmt.Println(s.Now().Format(time.TimeOnly), err)
	})
	// Output: 00:01:00 scheduled: timeout: context deadline exceeded
}

// greeting has a bug: nothing makes the name arrive before it is used.
func greeting(t testing.TB, s *testkit.Sim) {
	loader, greeter := s.Executor("loader"), s.Executor("greeter")
	name, text := "", ""
	require.NoError(t, loader.Execute(func() { name = "Ann" }))
	require.NoError(t, greeter.Execute(func() { text = "hello " + name }))
	s.RunUntilIdle()
	require.Equal(t, "hello Ann", text)
}

// In a test, this fails with a trace in which the greeter runs first, and a command that replays it.
func ExampleExplore() {
	var t *testing.T // the test's
	testkit.Explore(t, testkit.Config{Runs: 1000}, greeting)
}

func ExampleFind() {
	inTest(func(t testing.TB) {
		failure := testkit.Find(t, testkit.Config{}, greeting)
		fmt.Println(failure.Tape)
		for _, e := range failure.Trace {
			fmt.Println(e.Step, e.Track, e.What)
		}
	})
	// Output:
	// v1:1
	// 1 greeter task
	// 2 loader task
}

func shout() *loop.Handler {
	return &loop.Handler{OnData: loop.Lines(80, func(c *loop.Conn, line []byte) {
		_, _ = c.Write(append(bytes.ToUpper(line), '\n'))
	})}
}

func ExampleSim_Partition() {
	inTest(func(t testing.TB) {
		s := testkit.New(t)
		_, err := s.Loop("server").Listen("tcp", ":80", shout(), loop.ConnConfig{})
		require.NoError(t, err)
		client, err := s.Dial("client", "server:80")
		require.NoError(t, err)

		s.Partition("client", "server")
		client.Send("anyone?\n")
		s.Advance(time.Minute)
		fmt.Printf("%q\n", client.Receive())
		s.Heal("client", "server")
		fmt.Printf("%q\n", client.Receive())
	})
	// Output:
	// ""
	// "ANYONE?\n"
}

func ExampleSim_Serve() {
	inTest(func(t testing.TB) {
		peer := testkit.New(t).Serve(shout(), loop.ConnConfig{})
		peer.Send("one\ntw")
		fmt.Printf("%q\n", peer.Receive())
		peer.Send("o\n")
		fmt.Printf("%q\n", peer.Receive())
	})
	// Output:
	// "ONE\n"
	// "TWO\n"
}

func ExampleFeed() {
	inTest(func(t testing.TB) {
		output := testkit.Feed(t, "one\r\ntwo\n", loop.ConnConfig{}, func(*loop.Loop) *loop.Handler { return shout() })
		fmt.Printf("%q\n", output)
	})
	// Output: "ONE\nTWO\n"
}

func ExampleSim_Crash() {
	inTest(func(t testing.TB) {
		s := testkit.New(t)
		boot := func() {
			_, err := s.Loop("server").Listen("tcp", ":80", shout(), loop.ConnConfig{})
			require.NoError(t, err)
		}
		boot()
		client, err := s.Dial("client", "server:80")
		require.NoError(t, err)

		s.Crash("server")
		client.Send("anyone?\n")
		fmt.Printf("while it is down: %q, %v\n", client.Receive(), client.Err())
		boot()
		fmt.Printf("after its boot: %q, broken: %v\n", client.Receive(), client.Err() != nil)
	})
	// Output:
	// while it is down: "", <nil>
	// after its boot: "", broken: true
}

// A server that counts in memory alone forgets at a crash.
func ExampleSim_RunFaults() {
	inTest(func(t testing.TB) {
		failure := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
			ticks := 0
			s.RunFaults(testkit.Faults{Hosts: []string{"server"}, Kinds: testkit.Crashes | testkit.Skews, Boot: func(host string) {
				ticks = 0
				_, err := s.Loop(host).ScheduleAtFixedRate(time.Second, time.Second, func() { ticks++ })
				require.NoError(t, err)
			}})
			require.Equal(t, 10, ticks)
		})
		fmt.Println("crashes in the report:", strings.Count(failure.String(), "server crashes"))
	})
	// Output: crashes in the report: 1
}

func TestARequestTimesOutInAPartition(t *testing.T) {
	testkit.Explore(t, testkit.Config{Bubble: true, Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		server := s.Host("server")
		ln, err := server.Listen("tcp", ":80")
		require.NoError(t, err)
		server.Go(func(context.Context) { _ = http.Serve(ln, http.NotFoundHandler()) })
		client := &http.Client{Transport: &http.Transport{DialContext: s.Host("client").DialContext}, Timeout: time.Minute}

		reply, err := client.Get("http://server")
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		s.Partition("client", "server")
		_, err = client.Get("http://server") //nolint:bodyclose // there is none
		require.True(t, os.IsTimeout(err))
	})
}
