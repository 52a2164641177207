//go:build linux

// Package servers has an echo server for each subject, with one event loop.
package servers

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// The subjects.
const (
	Epoll        = "eddy epoll"
	IOUring      = "eddy io_uring"
	ServeEpoll   = "eddy Serve, epoll"
	ServeIOUring = "eddy Serve, io_uring"
	Net          = "net"
	Gnet         = "gnet"
	GnetTuned    = "gnet tuned" // the same code, built with the tags poll_opt and gc_opt
	Netpoll      = "cloudwego/netpoll"
	Nbio         = "nbio"
)

// Serve echoes on address, and returns only if it cannot. Messages will be of the given size. Only eddy and
// package net can be secure.
func Serve(subject, address string, size int, secure bool) (err error) {
	var cfg *tls.Config
	if secure {
		if cfg, err = selfSigned(); err != nil {
			return err
		}
	}
	switch subject {
	case Epoll:
		return serveEddy(address, netpoll.Epoll, callbacks(), cfg)
	case IOUring:
		return serveEddy(address, netpoll.IOUring, callbacks(), cfg)
	case ServeEpoll:
		return serveEddy(address, netpoll.Epoll, routines(size), cfg)
	case ServeIOUring:
		return serveEddy(address, netpoll.IOUring, routines(size), cfg)
	case Net:
		return serveNet(address, size, cfg)
	case Gnet, GnetTuned:
		return serveGnet(address)
	case Netpoll:
		return serveNetpoll(address)
	case Nbio:
		return serveNbio(address)
	default:
		return fmt.Errorf("no server %q", subject)
	}
}

func callbacks() *loop.Handler {
	return &loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		if _, err := c.Write(in); err != nil {
			c.Abort(err)
		}
		return len(in)
	}}
}

func routines(size int) *loop.Handler {
	return loop.Serve(func(_ context.Context, c net.Conn) error { return copyBack(c, size) })
}

// copyBack echoes until a read or a write fails.
func copyBack(c net.Conn, size int) error {
	buffer := make([]byte, size)
	for {
		n, err := c.Read(buffer)
		if err == nil {
			_, err = c.Write(buffer[:n])
		}
		if err != nil {
			return err
		}
	}
}

func serveEddy(address string, backend netpoll.Backend, echo *loop.Handler, cfg *tls.Config) error {
	l, err := loop.New(loop.Config{Backend: backend})
	if err != nil {
		return err
	}
	if _, err := l.Listen("tcp", address, echo, loop.ConnConfig{TLS: cfg, WriteAtOnce: true}); err != nil {
		return err
	}
	select {}
}

func serveNet(address string, size int, cfg *tls.Config) error {
	ln, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	if cfg != nil {
		ln = tls.NewListener(ln, cfg)
	}
	for {
		c, err := ln.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer c.Close()
			_ = copyBack(c, size) // The load reports what goes wrong.
		}()
	}
}

func selfSigned() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	var template x509.Certificate
	der, err := x509.CreateCertificate(rand.Reader, &template, &template, public, private)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}, err
}
