package main

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"go.uber.org/goleak"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output:
	// a client was too slow: true
}

func TestAClientThatReadsNowAndThenGetsEveryLineAndCostsLittle(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("server")
	_, err := l.Listen("tcp", ":80", loop.Serve(stream), loop.ConnConfig{})
	require.NoError(t, err)
	s.SetNetwork(testkit.Network{Bandwidth: 256 << 10})
	client, err := s.Dial("client", "server:80")
	require.NoError(t, err)
	var got strings.Builder
	for range 20 {
		s.Advance(250 * time.Millisecond)
		got.WriteString(client.Receive())
		assert.Less(t, l.Stats().Buffered, 66<<10)
	}
	require.NoError(t, client.Err())
	lines := strings.Fields(got.String())
	require.Greater(t, len(lines), 500)
	assert.Equal(t, strconv.Itoa(len(lines)-1), lines[len(lines)-1])
	client.Reset()
}
