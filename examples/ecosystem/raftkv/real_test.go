package main

import (
	"fmt"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

func TestOnRealSocketsAValueSurvivesTheLossOfEveryNode(t *testing.T) {
	dir, addrs := t.TempDir(), make([]string, 3)
	for i := range addrs {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		addrs[i] = free.Addr().String()
		require.NoError(t, free.Close())
	}
	newLoop := func() *loop.Loop {
		l, err := loop.New(loop.Config{Executor: executor.Config{Logger: slog.New(slog.DiscardHandler)}})
		require.NoError(t, err)
		t.Cleanup(func() { <-l.ShutdownNow().Done() })
		return l
	}
	boot := func(id uint64) *loop.Loop {
		l := newLoop()
		require.NoError(t, startReal(l, id, addrs, dir))
		return l
	}
	clients, ids := newLoop(), 0
	insist := func(id int, r request) (value string) {
		k := &client{loop: clients, addr: addrs[id-1], timeout: time.Second}
		require.Eventually(t, func() bool {
			ids++
			r.ID = fmt.Sprint(ids)
			var err error
			value, err = k.do(t.Context(), r)
			return err == nil
		}, time.Minute, 20*time.Millisecond)
		return value
	}

	first, second := boot(1), boot(2)
	insist(1, request{Put: true, Key: "greeting", Value: "hello"})
	assert.Equal(t, "hello", insist(2, request{Key: "greeting"}))
	<-first.ShutdownNow().Done()
	<-second.ShutdownNow().Done()
	boot(2)
	boot(3)
	assert.Equal(t, "hello", insist(3, request{Key: "greeting"}))
}
