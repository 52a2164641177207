package secure

import (
	"crypto/rand"
	"crypto/tls"
	"io"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// A shield keeps the user's code off the loop. Once the handshake is over, crypto/tls still uses these parts of a
// tls.Config, and a stream that has any of them gets a copy in which they are replaced:
//
//	Renegotiation       for a new handshake, within Read   is refused
//	ClientSessionCache  to store a TLS 1.3 ticket          is called by a [ticketStore]
//	Time                to date that ticket                is read at the handshake's end, and counted on from there
//	Rand                for each record of a CBC suite     gives way to crypto/rand
//
// The handshake's goroutine writes the fields, and the loop reads them after that has ended.
type shield struct {
	host   seam.Host
	onLoop bool // the handshake is over

	clock   func() time.Time // the user's, if tickets need it
	ended   time.Time        // by clock
	endedAt time.Duration    // by the host's clock
}

// client returns the configuration that a client is to use.
func (sh *shield) client(cfg Config, crew *crew) *tls.Config {
	user := cfg.TLS
	if user.Renegotiation == tls.RenegotiateNever && user.ClientSessionCache == nil && !hasOwnRand(user) {
		return user
	}
	c := sh.clone(user)
	c.Renegotiation = tls.RenegotiateNever
	if cache := user.ClientSessionCache; cache != nil {
		c.ClientSessionCache = &ticketStore{ClientSessionCache: cache, shield: sh, crew: crew, limiter: cfg.Limiter, fail: cfg.Fail}
		if sh.clock = user.Time; sh.clock != nil {
			c.Time = sh.now
		}
	}
	return c
}

// server returns the configuration that a server is to use. It may call the user's code.
func (sh *shield) server(user *tls.Config) *tls.Config {
	choose := user.GetConfigForClient
	if choose == nil && !hasOwnRand(user) {
		return user
	}
	// This makes or rotates the original's ticket keys. Otherwise each copy would make its own, and no session resume.
	_, _ = user.DecryptTicket(nil, tls.ConnectionState{})
	c := sh.clone(user)
	if choose != nil {
		c.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			chosen, err := choose(hello)
			if chosen != nil && hasOwnRand(chosen) {
				chosen = sh.clone(chosen)
			}
			return chosen, err
		}
	}
	return c
}

func hasOwnRand(c *tls.Config) bool { return c.Rand != nil && c.Rand != rand.Reader }

// clone returns a copy of user whose Rand is shielded.
func (sh *shield) clone(user *tls.Config) *tls.Config {
	c := user.Clone()
	if hasOwnRand(user) {
		c.Rand = shieldedRand{sh, user.Rand}
	}
	return c
}

// raise is the last step of a handshake that has succeeded.
func (sh *shield) raise() {
	if sh.clock != nil {
		sh.ended, sh.endedAt = sh.clock(), sh.host.Elapsed()
	}
	sh.onLoop = true
}

func (sh *shield) now() time.Time {
	if sh.onLoop {
		return sh.ended.Add(sh.host.Elapsed() - sh.endedAt)
	}
	return sh.clock()
}

type shieldedRand struct {
	shield *shield
	user   io.Reader
}

func (r shieldedRand) Read(p []byte) (int, error) {
	if r.shield.onLoop {
		return rand.Read(p)
	}
	return r.user.Read(p)
}
