package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

const (
	maxWaiting   = 100_000          // requests that have no reply yet
	replyTimeout = 10 * time.Second // of silence while there are any
)

// A client sends each request at once, without waiting for the replies to earlier ones. Only its loop uses its fields.
type client struct {
	loop *loop.Loop
	addr string

	current *session  // or nil
	unsent  []request // wait for the dial that is under way
}

type request struct {
	encoded []byte
	reply   *promise.Promise[reply]
}

// A session is one connection, and the requests that have been written to it.
type session struct {
	conn    *loop.Conn
	waiting []*promise.Promise[reply]
	release func() // of the hold that it has while there are any
}

// do may be called from any goroutine. If the connection breaks, the requests on it fail, since nobody knows whether they
// were carried out. The next one connects again.
func (k *client) do(words ...string) *promise.Future[reply] {
	r := request{encode(words), promise.New[reply](k.loop)}
	r.reply.SetUncancelable()
	executor.Submit(k.loop, func() (struct{}, error) { return struct{}{}, k.send(r) }).OnComplete(func(_ struct{}, err error) {
		if err != nil {
			r.reply.Reject(err)
		}
	})
	return r.reply.Future()
}

var errBusy = fmt.Errorf("%d requests are waiting already", maxWaiting)

func (k *client) send(r request) error {
	if k.current != nil {
		if err := k.current.send(r); !errors.Is(err, net.ErrClosed) {
			return err
		}
		k.current = nil
	}
	if len(k.unsent) == maxWaiting {
		return errBusy
	}
	if k.unsent = append(k.unsent, r); len(k.unsent) == 1 {
		executor.Async(context.Background(), k.loop, k.connect).OnComplete(k.connected)
	}
	return nil
}

func (k *client) connect(ctx context.Context) (*session, error) {
	return scheduled.RetryFunc(ctx, k.loop, scheduled.RetryConfig{Attempts: 5, Jitter: 0.5}, func(ctx context.Context) (_ *session, err error) {
		s := new(session)
		cfg := loop.ConnConfig{ConnectTimeout: 5 * time.Second}
		s.conn, err = k.loop.Dial(ctx, "tcp", k.addr, loop.Serve(s.readReplies), cfg).Await(ctx)
		return s, err
	})
}

func (k *client) connected(s *session, dialErr error) {
	for _, r := range k.unsent {
		err := dialErr
		if err == nil {
			k.current, err = s, s.send(r)
		}
		if err != nil {
			r.reply.Reject(err)
		}
	}
	k.unsent = nil
}

func (s *session) send(r request) error {
	if len(s.waiting) == maxWaiting {
		return errBusy
	}
	if _, err := s.conn.Write(r.encoded); err != nil {
		return err
	}
	if s.waiting = append(s.waiting, r.reply); len(s.waiting) > 1 {
		return nil
	}
	s.release = s.conn.Hold() // a shutdown waits for the replies
	return s.conn.SetIdleTimeouts(replyTimeout, 0)
}

func (s *session) readReplies(_ context.Context, nc net.Conn) (err error) {
	defer func() {
		loop.ConnOf(nc).Abort(err) // no further request may join those that fail here
		for _, p := range s.waiting {
			p.Reject(fmt.Errorf("the connection ended before the reply: %w", err))
		}
	}()
	for in := bufio.NewReaderSize(nc, maxLine); ; {
		next, err := decode(in, 0)
		switch {
		case err != nil:
			return err
		case len(s.waiting) == 0:
			return fmt.Errorf("a reply to no request: %v", next)
		}
		s.waiting[0].Complete(next, next.err())
		if s.waiting[0], s.waiting = nil, s.waiting[1:]; len(s.waiting) == 0 {
			s.release()
			_ = s.conn.SetIdleTimeouts(0, 0) // these are valid
		}
	}
}
