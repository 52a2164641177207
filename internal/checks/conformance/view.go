package conformance

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/textproto"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var viewCases = []func(*Rig){
	aRoutineOnAnyExecutorSpeaksTextprotoOverADialedView,
	aRoutineThatDialsWithNoHandlerLosesNoInput,
	aPauseOutlastsSetHandlerAfterARoutinesDial,
	aCallbackUsesAViewsDeadlineOnTheLoopsClock,
}

type secureConn interface{ ConnectionState() tls.ConnectionState }

// dialBare dials from Away with no handler.
func (r *Rig) dialBare(ctx context.Context, to net.Addr) *promise.Future[*loop.Conn] {
	return r.Away.Dial(ctx, r.Network, to.String(), nil, adjusted(loop.ConnConfig{}, r.Client))
}

// greeting returns an End that says hello and ends its output.
func (r *Rig) greeting() *End {
	return &End{Script: loop.Handler{OnOpen: func(c *loop.Conn) {
		r.Write(c, "hello")
		assert.NoError(r.T, c.CloseWrite())
	}}}
}

// Guarantee R2.
func aRoutineOnAnyExecutorSpeaksTextprotoOverADialedView(r *Rig) {
	for _, l := range []*loop.Loop{r.Away, r.Home} {
		server := Serving(func(_ context.Context, nc net.Conn) error {
			text := textproto.NewConn(nc)
			assert.NoError(r.T, text.PrintfLine("220 ready"))
			line, err := text.ReadLine()
			return errors.Join(err, text.PrintfLine("250 got %s", line))
		})
		ln := r.Listen(server)
		reply := Must(r, executor.Async(context.Background(), l, func(ctx context.Context) (string, error) {
			c, err := r.dialBare(ctx, ln.Addr()).Await(ctx)
			if err != nil {
				return "", err
			}
			text := textproto.NewConn(c.NetConn())
			defer text.Close()
			_, _, err = text.ReadResponse(220)
			assert.NoError(r.T, errors.Join(err, text.PrintfLine("NOOP")))
			_, reply, err := text.ReadResponse(250)
			assert.True(r.T, l.InLoop())
			return reply, err
		}))
		assert.Equal(r.T, "got NOOP", reply)
		assert.NoError(r.T, r.Closed(server))
	}
}

// dialAndDawdle has a routine dial a server that speaks first, and returns when the greeting has had time to arrive.
func (r *Rig) dialAndDawdle() *loop.Conn {
	server := r.greeting()
	ln := r.Listen(server)
	c := Must(r, executor.Async(context.Background(), r.Home, func(ctx context.Context) (*loop.Conn, error) {
		return r.dialBare(ctx, ln.Addr()).Await(ctx)
	}))
	r.Saw(server, "open")
	r.Pass(moment)
	return c
}

// Guarantee C7.
func aRoutineThatDialsWithNoHandlerLosesNoInput(r *Rig) {
	c := r.dialAndDawdle()
	got := Must(r, executor.Async(context.Background(), r.Home, func(context.Context) ([]byte, error) {
		nc := c.NetConn()
		defer nc.Close()
		return io.ReadAll(nc)
	}))
	assert.Equal(r.T, "hello", string(got))

	heard := promise.New[byte](r.Away)
	r.dialAndDawdle().SetHandler(&loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		heard.Resolve(in[0])
		return len(in)
	}})
	assert.EqualValues(r.T, 'h', Must(r, heard.Future()))
}

func aPauseOutlastsSetHandlerAfterARoutinesDial(r *Rig) {
	c := r.dialAndDawdle()
	c.PauseRead()
	c.SetHandler(new(loop.Handler))
	r.Pass(moment)
	require.False(r.T, c.Closed().IsDone(), "it read the end of input")
	c.ResumeRead()
	Must(r, c.Closed())
}

// Guarantee P4.
func aCallbackUsesAViewsDeadlineOnTheLoopsClock(r *Rig) {
	client := new(End)
	s, _ := r.Connect(new(End), client)
	r.On(r.Home, func() {
		nc := s.NetConn()
		assert.NoError(r.T, nc.SetDeadline(r.Home.Now().Add(time.Hour)))
		assert.NoError(r.T, errOf(io.WriteString(nc, "in time")))
		assert.ErrorIs(r.T, readByte(nc), promise.ErrWouldBlock)
	})
	r.Got(client, "in time")
}
