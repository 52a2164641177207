package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

const session = `reserve ann a1
reserved
reserve bob a1
sorry: that seat is taken
pay ann a1
receipt for ann
`

func TestTheSessionOfTheTutorial(t *testing.T) {
	customer := servetest.Dial(t, servetest.Start(t, "-addr", servetest.AnyPort).Addr)
	for lines := strings.SplitAfter(session, "\n"); len(lines) >= 2; lines = lines[2:] {
		customer.Send(lines[0])
		customer.Expect(lines[1])
	}
	customer.Send(" RESERVE  Bob A1 \r\n\n")
	customer.Expect("sorry: that seat is taken\nsorry: say reserve or pay, a name, and a seat\n")
}

func TestHalfACommandIsNotCarriedOut(t *testing.T) {
	for _, end := range []func(*testkit.Peer){(*testkit.Peer).Close, (*testkit.Peer).Reset} {
		s := testkit.New(t)
		o := &office{e: s.Loop("handler").Executor, patience: time.Minute, seats: map[string]*reservation{}}
		customer := s.Serve(o.handler(slowBank), loop.ConnConfig{})
		customer.Send("reserve ann a1\nreserve ann b1") // of b12
		assert.Equal(t, "reserved\n", customer.Receive())
		end(customer)
		assert.Len(t, o.seats, 1)
	}
}
