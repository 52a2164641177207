package main

import (
	"strings"
	"testing"

	"github.com/eddy/eddy/examples/internal/servetest"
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
