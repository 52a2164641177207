package main

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/examples/internal/servetest"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

// Guarantees C6, S7.
func TestEveryModelEchoesUntilASignal(t *testing.T) {
	message := strings.Repeat("0123456789", 100_000)
	for _, model := range []string{"single", "boss", "Bosses"} {
		t.Run(model, func(t *testing.T) {
			if model == "Bosses" && servetest.Loops(t, 1).Stats().Backend == "" {
				t.Skip("sharing a port needs a poller")
			}
			servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
				program := servetest.Start(t, "-addr", servetest.AnyPort, "-model", model)
				idle := servetest.Dial(t, program.Addr)
				idle.Send("hello")
				idle.Expect("hello")

				var senders sync.WaitGroup
				defer senders.Wait()
				for range 4 {
					client := servetest.Dial(t, program.Addr)
					senders.Go(func() {
						client.Send(message)
						assert.NoError(t, client.CloseWrite())
					})
					assert.Equal(t, message, client.Rest())
				}

				program.Signal(sig)
				assert.Empty(t, idle.Rest())
				program.Wait()
			})
		})
	}
}

func TestABadFlagIsNamed(t *testing.T) {
	servetest.Fails(t, `-model "many"`, "-addr", servetest.AnyPort, "-model", "many")
	servetest.Fails(t, "missing port", "-addr", "127.0.0.1")
}
