package loop

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/secure"
)

// ConnectionState returns what the TLS handshake settled: the server's name, the protocol, the peer's certificates.
// ok is false without TLS, and before OnOpen.
func (c *Conn) ConnectionState() (state tls.ConnectionState, ok bool) {
	if !c.status.has(statusSecured) {
		return state, false
	}
	return c.tls.ConnectionState(), true // the loop set tls before the status
}

// completeTLS is the part of [ConnConfig.complete] that concerns TLS.
func (c *ConnConfig) completeTLS(dialed bool) error {
	if err := setting.NotNegative("loop: ConnConfig.HandshakeTimeout", c.HandshakeTimeout); err != nil {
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

// handshakes bounds a loop's handshakes. Clients have a bound of their own, or they could take every slot while the
// servers that they wait for are on the same loop.
type handshakes struct{ clients, servers secure.Limiter }

// spareHandshakes is how many handshakes may have begun besides MaxHandshakes, since most only wait for their peers.
const spareHandshakes = 1024

func (h *handshakes) init(limit int) error {
	h.clients.Max = cmp.Or(limit, 1024)
	h.servers.Max = h.clients.Max
	h.clients.Spare, h.servers.Spare = spareHandshakes, spareHandshakes
	return setting.NotNegative("loop: Config.MaxHandshakes", limit)
}

// beginHandshake puts TLS around a stream that has just been established.
func (c *Conn) beginHandshake(r *reactor) {
	cfg := secure.Config{
		TLS: c.cfg.TLS, Client: c.cfg.TLSClient, Received: c.input.Bytes(),
		Host: r.host, Limiter: &r.handshakes.servers, Fail: c.failSessionCache,
	}
	if cfg.Client {
		cfg.Limiter = &r.handshakes.clients
	}
	// A simulation tracks goroutines itself. It runs them as steps, which a loop that waited for them would hold up.
	if _, simulated := r.host.(transport.Provider); !simulated {
		cfg.Reaper = (*sink)(&c.channel)
	}
	if o := c.opening; o != nil {
		cfg.Dial, o.reached = o.ctx, true
	}
	c.tls = secure.New(c.wire, (*sink)(&c.channel), cfg)
	c.input.Consume(len(cfg.Received))
	c.setDeadline(r, c.cfg.HandshakeTimeout)
}

// failSessionCache ends the connection whose ticket made the cache panic. Any goroutine may call it.
func (c *Conn) failSessionCache(fault error) {
	if err := c.opError("store session", fault); !c.abort(err) {
		c.Loop().Logger().Error("eddy: a ClientSessionCache failed after its connection had closed", "error", err)
	}
}

func (c *Conn) failHandshakeTimeout(*reactor) {
	c.abort(c.opError("handshake", timeoutError{"HandshakeTimeout", c.cfg.HandshakeTimeout}))
}

// callOnHandshakeError reports an error that ended the handshake, unless there is a Dial to fail with it.
func (c *Conn) callOnHandshakeError(r *reactor) {
	if c.cause == nil || c.requested(requestDialFirst) {
		return
	}
	r.caller.run(&c.channel, func() {
		if onError := c.handler.Load().OnHandshakeError; onError != nil {
			onError(c, c.cause)
		} else {
			r.loop.Logger().Debug("eddy: a TLS handshake failed", "error", c.cause)
		}
	})
}
