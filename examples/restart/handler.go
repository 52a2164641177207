package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
)

const (
	maxRequest = 1 << 20
	work       = 5 * time.Millisecond // what a request takes

	// A client that keeps its connection may be sending a request just as that is closed. So it has this long to send
	// one, whose reply then tells it to close.
	lastCall = time.Second
)

var leaving loop.Key[bool]

func handler() *loop.Handler {
	h := loop.Serve(serve)
	h.OnShutdown = func(c *loop.Conn) {
		leaving.Set(c, true)
		_, _ = c.Loop().Schedule(lastCall, c.Hold()) // a loop that refuses has closed
	}
	return h
}

func serve(ctx context.Context, nc net.Conn) error {
	limited := &io.LimitedReader{R: nc}
	for in, last := bufio.NewReader(limited), false; !last; {
		limited.N = maxRequest
		_, err := in.Peek(1) // until then the connection is idle
		if err == nil {
			last, err = answer(ctx, nc, in)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// answer reports whether that was the connection's last request.
func answer(ctx context.Context, nc net.Conn, in *bufio.Reader) (last bool, err error) {
	c := loop.ConnOf(nc)
	request, err := http.ReadRequest(in)
	if err != nil {
		return true, err
	}
	if _, err := io.Copy(io.Discard, request.Body); err != nil {
		return true, err
	}
	if _, err := scheduled.Sleep(c.Loop(), work).Await(ctx); err != nil {
		return true, err
	}
	body := fmt.Sprintln("process", os.Getpid())
	response := http.Response{
		StatusCode: http.StatusOK, ProtoMajor: 1, ProtoMinor: 1, Request: request, Close: request.Close || leaving.Get(c),
		ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}
	return response.Close, response.Write(nc)
}
