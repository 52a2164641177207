package stress

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

var (
	crowd   = flag.Int("crowd", 200, "how many connections the server holds")
	crowdAt = flag.String("crowd-at", "", "be the clients of this address, in a process of their own")
)

// Of every ten clients, one never reads, one resets and comes back, one is slow, two are good and five are silent.
const (
	neverReads = iota
	resets
	slow
	good
	good2
	kinds = 10

	socketBuffer = 16 << 10
)

// Guarantee C5.
func TestCrowdOfBadClientsCostsBoundedMemoryAndDelaysNoGoodOne(t *testing.T) {
	if *crowdAt != "" {
		beClients(t)
		return
	}
	loops, err := group.NewLoops(0, loop.Config{})
	require.NoError(t, err)
	defer func() { _, _ = loops.ShutdownNow().Await(context.Background()) }()
	ln, err := group.Server{
		Workers: loops, Conn: loop.ConnConfig{Socket: netpoll.Options{ReadBuffer: socketBuffer, WriteBuffer: socketBuffer}},
		Handler: &loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
			_, _ = c.Write(in)
			return len(in)
		}},
	}.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	before := liveHeap()

	clients := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-crowd", strconv.Itoa(*crowd), "-crowd-at", ln.Addr().String())
	hold, err := clients.StdinPipe()
	require.NoError(t, err)
	out, err := clients.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, clients.Start())
	said := bufio.NewReader(out)
	line, _ := said.ReadString('\n')
	grown, channels := liveHeap()-before, loops.Stats().Channels
	require.NoError(t, hold.Close())
	rest, _ := io.ReadAll(said)
	require.NoError(t, clients.Wait(), "%s%s", line, rest)

	t.Logf("%d channels hold %d KiB; %s", channels, grown>>10, line)
	assert.GreaterOrEqual(t, channels, *crowd)
	// One who never reads holds the high-water mark and a read more, in chunks that double.
	assert.Less(t, grown, int64(*crowd/kinds*(256<<10)+*crowd<<10+2<<20))
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func beClients(t *testing.T) {
	dial := func() *net.TCPConn {
		nc, err := net.DialTimeout("tcp", *crowdAt, patience)
		require.NoError(t, err)
		c := nc.(*net.TCPConn)
		require.NoError(t, errors.Join(c.SetReadBuffer(socketBuffer), c.SetWriteBuffer(socketBuffer), c.SetDeadline(time.Now().Add(patience))))
		return c
	}
	conns := make([]*net.TCPConn, *crowd)
	var bad sync.WaitGroup
	for i := range conns {
		c := dial()
		switch i % kinds {
		case neverReads:
			bad.Go(func() { flood(c) })
		case resets:
			_, err := c.Write(pattern[:socketBuffer/2])
			require.NoError(t, errors.Join(err, c.SetLinger(0), c.Close()))
			c = dial()
		case slow:
			bad.Go(func() {
				for range 20 {
					assert.NoError(t, echo(c, 1))
					time.Sleep(10 * time.Millisecond)
				}
			})
		}
		conns[i] = c
	}
	bad.Wait()

	var worst time.Duration
	for i, c := range conns {
		if start := time.Now(); i%kinds == good || i%kinds == good2 || i == len(conns)-1 { // the last shows that all were accepted
			require.NoError(t, echo(c, 512))
			worst = max(worst, time.Since(start))
		}
	}
	fmt.Println("the slowest good client waited", worst)
	_, _ = io.Copy(io.Discard, os.Stdin)
	runtime.KeepAlive(conns)
}

// flood writes until the server has stopped reading, or has taken far more than it should.
func flood(c net.Conn) {
	for sent := 0; sent < 4<<20; sent += socketBuffer {
		_ = c.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
		if _, err := c.Write(pattern[:socketBuffer]); err != nil {
			return
		}
	}
}

func echo(c net.Conn, size int) error {
	got := make([]byte, size)
	if _, err := c.Write(pattern[:size]); err != nil {
		return err
	}
	_, err := io.ReadFull(c, got)
	return errors.Join(err, expect(string(got) == string(pattern[:size]), "a wrong echo"))
}
