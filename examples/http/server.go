package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

const (
	maxHeader = 16 << 10
	maxBody   = 64 << 10
	patience  = 30 * time.Second
)

// A handler answers a request. It runs in the connection's routine.
type handler func(req *http.Request, body []byte) *http.Response

func listen(l *loop.Loop, addr string, handle handler) (*loop.Listener, error) {
	return l.Listen("tcp", addr, loop.Serve(func(_ context.Context, nc net.Conn) error {
		s := &session{loop: l, nc: nc, limit: io.LimitedReader{R: nc}}
		s.in = bufio.NewReader(&s.limit)
		return s.serve(handle)
	}), loop.ConnConfig{})
}

// A session is one client's connection.
type session struct {
	loop  *loop.Loop
	nc    net.Conn
	limit io.LimitedReader // of nc; http.ReadRequest has no limit of its own
	in    *bufio.Reader    // of limit
}

func (s *session) serve(handle handler) error {
	for {
		s.limit.N = maxHeader
		s.renewDeadline()
		if _, err := s.in.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil { // the client has left, or a shutdown has closed the connection
			return err
		}
		if keepAlive, err := s.exchange(handle); err != nil || !keepAlive {
			return err
		}
	}
}

// renewDeadline uses the loop's clock, which is virtual in a simulation.
func (s *session) renewDeadline() {
	_ = s.nc.SetDeadline(s.loop.Now().Add(patience)) // only Close would make it fail
}

// exchange answers a request that has begun to arrive.
func (s *session) exchange(handle handler) (keepAlive bool, err error) {
	defer loop.ConnOf(s.nc).Hold()() // a shutdown would wait only a second for the rest of the request
	s.renewDeadline()
	req, body, status := s.readRequest()
	var resp *http.Response
	if status == http.StatusOK {
		resp = handle(req, body) //nolint:bodyclose // Write closes it
		keepAlive = req.ProtoAtLeast(1, 1) && !req.Close && s.loop.State() < executor.ShuttingDown
	} else {
		// There is no telling where the next request begins, so this is the last.
		resp = refusal(status) //nolint:bodyclose // Write closes it
	}
	resp.ProtoMajor, resp.ProtoMinor, resp.Request, resp.Close = 1, 1, req, !keepAlive
	resp.Header.Set("Date", s.loop.Now().UTC().Format(http.TimeFormat))
	s.renewDeadline()
	return keepAlive, resp.Write(s.nc) // the loop gathers its small writes into one
}

// readRequest returns http.StatusOK, or the status with which to refuse the request. Then req may be nil.
func (s *session) readRequest() (req *http.Request, body []byte, status int) {
	req, err := http.ReadRequest(s.in)
	switch {
	case err != nil && s.limit.N == 0:
		return nil, nil, http.StatusRequestHeaderFieldsTooLarge
	case err != nil:
		return nil, nil, statusOf(err)
	case req.ProtoMajor != 1:
		return req, nil, http.StatusHTTPVersionNotSupported
	case malformed(req):
		return req, nil, http.StatusBadRequest
	case req.ContentLength > maxBody:
		return req, nil, http.StatusRequestEntityTooLarge
	case req.ProtoAtLeast(1, 1) && strings.EqualFold(req.Header.Get("Expect"), "100-continue"):
		_, _ = io.WriteString(s.nc, "HTTP/1.1 100 Continue\r\n\r\n") // if it fails, so does what follows
	}
	s.limit.N = math.MaxInt64
	body, err = io.ReadAll(io.LimitReader(req.Body, maxBody+1))
	if len(body) > maxBody {
		return req, nil, http.StatusRequestEntityTooLarge
	}
	return req, body, statusOf(err)
}

// malformed finds a missing host and a space in a header's name, which http.ReadRequest leaves to the server.
func malformed(req *http.Request) bool {
	for name := range req.Header {
		if strings.Contains(name, " ") {
			return true
		}
	}
	return req.ProtoAtLeast(1, 1) && req.Host == ""
}

func statusOf(readErr error) int {
	switch {
	case readErr == nil:
		return http.StatusOK
	case errors.Is(readErr, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout
	}
	return http.StatusBadRequest
}

func text(status int, body string) *http.Response {
	return &http.Response{
		StatusCode:    status,
		Header:        http.Header{"Content-Type": {"text/plain; charset=utf-8"}},
		ContentLength: int64(len(body)),
		Body:          io.NopCloser(strings.NewReader(body)),
	}
}

func refusal(status int) *http.Response { return text(status, http.StatusText(status)+"\n") }
