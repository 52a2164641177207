//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/eddy/eddy/bench/internal/child"
)

// A server is a process that accepts connections on a loopback port.
type server struct {
	*child.Process
	address string
}

// serve starts a server on the last CPU, and waits until it accepts connections.
func (t trial) serve(start func(cpu int, host, port string) (*child.Process, error)) (server, error) {
	if len(t.cpus) < 2 {
		return server{}, skip{errors.New("a server and its load need a CPU each")}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return server{}, err
	}
	address := free.Addr().String()
	host, port, err := net.SplitHostPort(address)
	if err := errors.Join(err, free.Close()); err != nil {
		return server{}, err
	}
	p, err := start(t.cpus[len(t.cpus)-1], host, port)
	if err != nil {
		return server{}, err
	}
	for p.Err() == nil { // it is killed when the trial runs out of time
		if c, err := net.Dial("tcp", address); err == nil {
			c.Close()
			return server{p, address}, nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	defer p.Kill()
	return server{}, fmt.Errorf("server: %w", p.Err())
}

// echoServer returns the subject's server, and what to call when the trial is done with it.
func (t trial) echoServer(ctx context.Context, e echo) (s server, release func(), err error) {
	if isNetty(t.subject) && !e.idle {
		return t.nettyServer(ctx)
	}
	s, err = t.serve(func(cpu int, host, port string) (*child.Process, error) {
		if isNetty(t.subject) {
			return child.Start(ctx, cpu, slices.Concat(t.command, []string{serverRole, host, port})...)
		}
		return job{
			Role: serverRole, Subject: t.subject, Address: net.JoinHostPort(host, port),
			Size: e.size, Secure: e.secure, Push: e.push, Profile: t.profile,
		}.start(ctx, cpu, t.command...)
	})
	return s, func() { s.Kill() }, err
}
