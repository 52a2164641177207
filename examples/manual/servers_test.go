package manual

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func answer(_ context.Context, nc net.Conn) error {
	in := bufio.NewReader(nc)
	for {
		if _, err := in.Peek(1); err != nil { // Between two requests the connection is idle.
			return err
		}
		release := loop.ConnOf(nc).Hold() // From its first byte on, the request is waited for.
		request, err := in.ReadSlice('\n')
		if err == nil {
			_, err = nc.Write(bytes.ToUpper(request))
		}
		if release(); err != nil {
			return err
		}
	}
}

func TestADrainWaitsForTheRestOfARequest(t *testing.T) {
	s := testkit.New(t)
	ln, err := s.Loop("server").Listen("tcp", ":80", loop.Serve(answer), loop.ConnConfig{})
	require.NoError(t, err)
	client, err := s.Dial("client", "server:80")
	require.NoError(t, err)
	client.Send("hel")
	drained := ln.Drain(time.Minute)
	s.Advance(30 * time.Second)
	client.Send("lo\n")
	assert.Equal(t, "HELLO\n", client.Receive())
	valueOf(t, s, drained)
}
