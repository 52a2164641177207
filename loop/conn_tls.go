package loop

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/internal/transport/secure"
)

// ConnectionState returns what the TLS handshake settled: the server's name, the protocol, the peer's certificates.
// ok is false without TLS, and before OnOpen.
func (c *Conn) ConnectionState() (state tls.ConnectionState, ok bool) {
	if !c.is(secured) {
		return state, false
	}
	s, ok := c.stream.(*secure.Stream) // it is not replaced again
	return s.ConnectionState(), ok
}

// completeTLS is the part of [ConnConfig.complete] that concerns TLS.
func (c *ConnConfig) completeTLS(dialed bool) error {
	if err := notNegative("ConnConfig", "HandshakeTimeout", c.HandshakeTimeout); err != nil {
		return err
	}
	c.HandshakeTimeout = cmp.Or(c.HandshakeTimeout, 10*time.Second)
	switch t := c.TLS; {
	case t == nil && c.TLSClient:
		return errors.New("loop: ConnConfig.TLSClient is set, but TLS is nil")
	case t == nil:
	case dialed || c.TLSClient:
		c.TLSClient = true
	case len(t.Certificates) == 0 && t.GetCertificate == nil && t.GetConfigForClient == nil:
		return errors.New("loop: a server's ConnConfig.TLS needs Certificates, GetCertificate or GetConfigForClient")
	}
	return nil
}

// nameServer makes the host of address the name to verify, unless there is one.
func (c *ConnConfig) nameServer(address string) {
	if host, _, err := net.SplitHostPort(address); err == nil && c.TLS != nil && c.TLS.ServerName == "" {
		c.TLS = c.TLS.Clone()
		c.TLS.ServerName = host
	}
}

// handshakes bounds a loop's handshakes. Clients have a bound of their own, or they could take every turn while the
// servers that they wait for are on the same loop.
type handshakes struct{ clients, servers secure.Limiter }

func (h *handshakes) init(limit int) error {
	h.clients.Max = cmp.Or(limit, 1024)
	h.servers.Max = h.clients.Max
	return notNegative("Config", "MaxHandshakes", limit)
}

// beginHandshake puts TLS around a stream that has just been established.
func (c *Conn) beginHandshake(r *reactor) {
	cfg := secure.Config{TLS: c.cfg.TLS, Client: c.cfg.TLSClient, Received: c.input.Bytes(), Host: r.core.Host(), Limiter: &r.handshakes.servers}
	if cfg.Client {
		cfg.Limiter = &r.handshakes.clients
	}
	c.stream = secure.New(c.stream, (*sink)(&c.channel), cfg)
	c.input.Consume(len(cfg.Received))
	c.phase = handshaking
	c.setDeadline(r, c.cfg.HandshakeTimeout)
	if c.opening != nil {
		c.opening.reached = true
	}
}

// handshakeFailed returns what is to hear of a connection that ends in its handshake, if its Dial does not.
func (c *Conn) handshakeFailed() func(error) {
	if c.is(gated) {
		return nil
	}
	if onError := c.handler.Load().OnHandshakeError; onError != nil {
		return func(err error) { onError(c, err) }
	}
	return func(err error) { c.Loop().Logger().Debug("eddy: a TLS handshake failed", "error", err) }
}
