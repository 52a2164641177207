package loop

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/secure"
)

// ConnectionState returns what the TLS handshake settled: the server's name, the protocol, the peer's certificates.
// ok is false without TLS, and before the handshake has succeeded.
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
	case !canServe(t):
		return errors.New("loop: a server's ConnConfig.TLS needs Certificates, GetCertificate or GetConfigForClient")
	}
	return nil
}

func canServe(t *tls.Config) bool {
	return len(t.Certificates) > 0 || t.GetCertificate != nil || t.GetConfigForClient != nil
}

// namingServer makes the host that was dialed the name to verify, unless t has one. t may be nil.
func (s *settings) namingServer(t *tls.Config) *tls.Config {
	if t != nil && t.ServerName == "" && s.host != "" {
		t = t.Clone()
		t.ServerName = s.host
	}
	return t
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
func (c *Conn) beginHandshake(r *reactor) { c.secure(r, c.cfg.TLS, c.cfg.TLSClient, nil) }

// secure gives the handshake what the handler has not consumed, which begins with early.
func (c *Conn) secure(r *reactor, t *tls.Config, client bool, early []byte) {
	cfg := secure.Config{
		TLS: t, Client: client, Received: append(early, c.input.Bytes()...),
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
		cfg.Dial = o.ctx
		o.reach()
	} else if c.cfg.dialed {
		cfg.Dial = context.Background()
	}
	c.tls = secure.New(c.wire, (*sink)(&c.channel), cfg)
	c.consumeInput(len(c.input.Bytes()))
	r.meters.handshakes.Add(1)
	c.setDeadline(r, c.cfg.HandshakeTimeout)
}

// countHandshake is for the end of one, if one is under way.
func (c *Conn) countHandshake(r *reactor, cause error) {
	if c.life == lifeHandshaking || c.life == lifeUpgrading {
		if r.meters.handshakes.Add(-1); cause != nil {
			r.meters.failedHandshakes.Add(1)
		}
	}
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
			r.logHandshakeFailure(c.cause)
		}
	})
}
