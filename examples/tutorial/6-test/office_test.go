package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestASeatIsSoldOnce(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		l := s.Loop("office")
		o := &office{e: l.Executor, patience: 3 * time.Second, seats: map[string]*reservation{}}
		fakeBank := func(ctx context.Context, name string) (string, error) {
			s.Note("the bank starts on %s", name)
			_, err := scheduled.Sleep(l, 2*time.Second).Await(ctx)
			s.Note("the bank has charged %s", name)
			return "receipt for " + name, err
		}
		if _, err := l.Listen("tcp", ":7000", o.handler(fakeBank), loop.ConnConfig{}); err != nil {
			t.Fatal(err)
		}

		var customers []*testkit.Peer
		for _, name := range []string{"ann", "bob"} {
			customer, err := s.Dial(name, "office:7000")
			if err != nil {
				t.Fatal(err)
			}
			customers = append(customers, customer)
			for _, command := range []string{"reserve", "pay"} {
				s.Note("%s sends %s", name, command)
				customer.Send(command + " " + name + " a1\n")
				s.Advance(time.Duration(s.Choose(3)) * time.Second) // The customer thinks for 0, 1 or 2 s.
			}
		}
		s.Advance(time.Minute)

		replies := customers[0].Receive() + customers[1].Receive()
		if sold := strings.Count(replies, "receipt"); sold != 1 {
			t.Errorf("the seat was sold %d times", sold)
		}
	})
}
