package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

// start returns the address of a new server.
func start(t *testing.T) string {
	ln, err := listen(servetest.Loops(t, 1).Next(), servetest.AnyPort, nil)
	require.NoError(t, err)
	return ln.Addr().String()
}

// encode returns a request as a client library sends it.
func encode(words ...string) string {
	var r replies
	r.array(len(words))
	for _, word := range words {
		r.bulk([]byte(word))
	}
	return string(r)
}

func TestAPipelineIsAnsweredInOrderThoughItIsSentWholeFirst(t *testing.T) {
	var requests, want strings.Builder
	for i := 1; i <= 20_000; i++ {
		requests.WriteString(encode("INCR", "n") + "ping\n")
		fmt.Fprintf(&want, ":%d\r\n+PONG\r\n", i)
	}
	client := servetest.Dial(t, start(t))
	client.Send(requests.String())
	client.Expect(want.String())
}

// Guarantee C5.
func TestAClientThatReadsLateGetsMoreThanTheOutputLimitAndDelaysNobody(t *testing.T) {
	addr := start(t)
	late, other := servetest.Dial(t, addr), servetest.Dial(t, addr)
	value := strings.Repeat("v", 1<<20)
	late.Send(encode("SET", "k", value) + strings.Repeat("GET k\n", 80) + "INCR done\n")
	late.Expect("+OK\r\n$1048576\r\n")
	other.Send("GET done\n")
	other.Expect("$-1\r\n")

	_, err := late.In.Discard(80*len("$1048576\r\n"+value+"\r\n") - len("$1048576\r\n"))
	require.NoError(t, err)
	late.Expect(":1\r\n")
}

// Guarantee C6.
func TestOversizedInputGetsAnErrorAndClosesThatClientOnly(t *testing.T) {
	addr := start(t)
	other := servetest.Dial(t, addr)
	half := strings.Repeat("v", maxRequest/2)
	for request, want := range map[string]error{
		strings.Repeat("x", maxInline):            errLongInline,
		"*" + strings.Repeat("1", 100):            errWordCount,
		lines("*1", "$16777217"):                  errWordLength,
		lines("*2", "$8388608", half, "$8388608"): errWordLength,
	} {
		client := servetest.Dial(t, addr)
		client.Send(request)
		assert.Equal(t, lines("-ERR Protocol error: "+want.Error()), client.Rest())
		other.Send("PING\n")
		other.Expect("+PONG\r\n")
	}
}

func TestClientsShareTheKeysAndLoseNoUpdate(t *testing.T) {
	addr := start(t)
	var senders sync.WaitGroup
	var clients []*servetest.Peer
	for range 8 {
		client := servetest.Dial(t, addr)
		clients = append(clients, client)
		senders.Go(func() { client.Send(strings.Repeat(encode("INCR", "n"), 2000) + "QUIT\n") })
	}
	senders.Wait()
	for _, client := range clients {
		assert.Equal(t, 2000, strings.Count(client.Rest(), ":"))
	}
	last := servetest.Dial(t, addr)
	last.Send("INCR n\n")
	last.Expect(":16001\r\n")
}

// Guarantee S7.
func TestASignalStopsTheProgramCleanly(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		kv := servetest.Start(t, "-addr", servetest.AnyPort)
		client := servetest.Dial(t, kv.Addr)
		client.Send("SET k v EX 3600\n")
		client.Expect("+OK\r\n")
		kv.Signal(sig)
		assert.Empty(t, client.Rest())
		kv.Wait()
	})
}

func TestABadFlagIsNamed(t *testing.T) {
	servetest.Fails(t, "missing port", "-addr", "127.0.0.1")
	servetest.Fails(t, "need each other", "-addr", servetest.AnyPort, "-tls-key", "key.pem")
	servetest.Fails(t, "absent.pem", "-addr", servetest.AnyPort, "-tls-cert", "absent.pem", "-tls-key", "key.pem")
}
