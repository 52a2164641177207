package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/examples/internal/servetest"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

const logged = `charging ann
shutting down
nothing was cut short
`

func TestASignalLetsAPaymentFinish(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		lines := strings.Split(logged, "\n")
		program := servetest.Start(t, "-addr", servetest.AnyPort)
		idle, paying := servetest.Dial(t, program.Addr), servetest.Dial(t, program.Addr)
		idle.Send("reserve bob a2\n")
		idle.Expect("reserved\n")
		paying.Send("reserve ann a1\npay ann a1\n")
		program.Logged(lines[0])

		program.Signal(sig)
		assert.Equal(t, "reserved\nreceipt for ann\n", paying.Rest())
		assert.Empty(t, idle.Rest())
		assert.Contains(t, program.Wait(), lines[2])
	})
}
