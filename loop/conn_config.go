package loop

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// ConnConfig configures a [Conn]. The zero value is valid, and no size or timeout may be negative.
type ConnConfig struct {
	// A connection with more than HighWater bytes unsent is unwritable until it has drained to LowWater. They are
	// 32 KiB and 64 KiB; if only one is set, the other is half or twice it.
	LowWater, HighWater int

	// MaxOutput bounds the bytes written and not yet sent, and MaxInput those offered and not consumed. Past either,
	// the connection is aborted. Each defaults to 64 MiB.
	//
	// Here and for HighWater, output in many small pieces counts as half the memory that it takes, if that is more.
	MaxOutput, MaxInput int

	// WriteAtOnce gives a Write of 8 KiB or more straight to the kernel, which saves a copy, if it is made on the loop,
	// to a plain socket with nothing queued. Such bytes leave before the turn's AfterTurn tasks, and Abort cannot take
	// them back.
	WriteAtOnce bool

	// WhileUnwritable says whether an unwritable connection goes on reading.
	WhileUnwritable ReadPolicy

	// IdleTimeout is how long a connection may go without traffic before OnIdle. A peer that is taking bytes from the
	// kernel's buffer is traffic, and so is input that waits to be read. If zero, there is no limit.
	IdleTimeout time.Duration

	// ReadIdleTimeout is how long the peer may send nothing before OnReadIdle, whatever is sent to it. Input that waits
	// to be read counts as received, unless the peer has stopped taking output. It ends with the input. If zero, there
	// is no limit.
	ReadIdleTimeout time.Duration

	// WriteIdleTimeout is how long nothing may be sent before OnWriteIdle, whatever the peer sends. It ends with
	// CloseWrite. If zero, there is no limit.
	WriteIdleTimeout time.Duration

	// CloseTimeout is how long Close, CloseWrite and a shutdown wait for a peer that takes none of the output. It is
	// also how long a paused connection keeps its last input after a write has failed. It defaults to 30 s.
	CloseTimeout time.Duration

	// Linger is how long Close, having sent everything, waits for a peer that shows no progress. It defaults to 1 s.
	// Bytes that the peer is known not to have are lost if Close stops waiting, and OnClose gets an error. So for
	// those it waits at least 1 s, and unless Linger is set, for all of CloseTimeout.
	Linger time.Duration

	// ConnectTimeout bounds a Dial's name lookup and attempts to connect, together. It defaults to 30 s.
	ConnectTimeout time.Duration

	// FallbackDelay is how long Dial gives a silent address before it tries the next as well, alternating between IPv6
	// and IPv4 as RFC 8305 describes. It defaults to 250 ms. If it is negative, the addresses are tried one at a time,
	// each with a share of ConnectTimeout, or of the time until the context's deadline if that is less.
	FallbackDelay time.Duration

	// Resolver looks up the host names that are dialed. If it is nil, [net.DefaultResolver] does.
	Resolver Resolver

	// TLS, if set, secures the connection. OnOpen follows the handshake, Close and CloseWrite send close_notify,
	// and input that ends without one is an error that matches [io.ErrUnexpectedEOF]. Dial takes an empty ServerName
	// from the address. The callbacks in TLS and its ClientSessionCache run off the loop, and may block. Their context
	// has the values of Dial's. A peer's request to renegotiate ends the connection with an error, whatever
	// Renegotiation says.
	TLS *tls.Config

	// TLSClient makes an accepted or adopted connection the client in the handshake, as a dialed one always is.
	TLSClient bool

	// HandshakeTimeout bounds the handshake, with any wait for [Config.MaxHandshakes]. Before that, it
	// bounds the wait for an adopted wrapper to tell its addresses. It defaults to 10 s.
	HandshakeTimeout time.Duration

	// Socket has the socket options.
	Socket netpoll.Options
}

// A ReadPolicy says whether a connection reads while it is unwritable.
type ReadPolicy uint8

// The read policies.
const (
	// PauseIfAccepted pauses a connection that was accepted or adopted, so that a peer which never reads costs
	// bounded memory. A dialed one keeps reading: if both ends paused, they could wait for each other for ever.
	PauseIfAccepted ReadPolicy = iota

	// PauseReading pauses any connection while it is unwritable.
	PauseReading

	// KeepReading pauses none.
	KeepReading
)

// settings are what the connections of one Listen, Dial or Adopt share.
type settings struct {
	ConnConfig
	front  *front // nil unless they are accepted
	dialed bool
	file   bool   // they are pipes or terminals
	host   string // that was dialed
}

// complete returns a checked copy of c with its defaults filled in.
func (c ConnConfig) complete(dialed bool) (*settings, error) {
	err := cmp.Or(
		checkIdleTimeouts(c.ReadIdleTimeout, c.WriteIdleTimeout),
		setting.NotNegative("loop: ConnConfig.LowWater", c.LowWater), setting.NotNegative("loop: ConnConfig.HighWater", c.HighWater),
		setting.NotNegative("loop: ConnConfig.MaxOutput", c.MaxOutput), setting.NotNegative("loop: ConnConfig.MaxInput", c.MaxInput),
		setting.NotNegative("loop: ConnConfig.IdleTimeout", c.IdleTimeout), setting.NotNegative("loop: ConnConfig.CloseTimeout", c.CloseTimeout),
		setting.NotNegative("loop: ConnConfig.Linger", c.Linger), setting.NotNegative("loop: ConnConfig.ConnectTimeout", c.ConnectTimeout),
		completeSocket("loop: ConnConfig.Socket", &c.Socket), c.completeTLS(dialed),
	)
	if err != nil {
		return nil, err
	}
	c.MaxOutput, c.MaxInput = cmp.Or(c.MaxOutput, 64<<20), cmp.Or(c.MaxInput, 64<<20)
	c.HighWater = cmp.Or(c.HighWater, max(2*c.LowWater, c.LowWater), 64<<10)
	c.LowWater = cmp.Or(c.LowWater, c.HighWater/2)
	c.CloseTimeout, c.ConnectTimeout = cmp.Or(c.CloseTimeout, defaultTimeout), cmp.Or(c.ConnectTimeout, defaultTimeout)
	c.FallbackDelay = cmp.Or(c.FallbackDelay, 250*time.Millisecond)
	switch {
	case c.LowWater > c.HighWater:
		return nil, fmt.Errorf("loop: ConnConfig.LowWater %d is above HighWater %d", c.LowWater, c.HighWater)
	case c.WhileUnwritable > KeepReading:
		return nil, fmt.Errorf("loop: ConnConfig.WhileUnwritable %d is not a ReadPolicy", c.WhileUnwritable)
	case c.WhileUnwritable == PauseIfAccepted && dialed:
		c.WhileUnwritable = KeepReading
	}
	return &settings{ConnConfig: c, dialed: dialed}, nil
}

const defaultTimeout = 30 * time.Second

// completeSocket checks o, and makes a panic in its Control the error of the socket in hand.
func completeSocket(name string, o *netpoll.Options) error {
	if !o.LocalAddr.IsValid() && o.LocalAddr.Port() != 0 {
		return fmt.Errorf("%s.LocalAddr has a port but no address; use 0.0.0.0 or :: for any", name)
	}
	if control := o.Control; control != nil {
		o.Control = func(fd uintptr) (err error) {
			trap.Run(func() { err = control(fd) }, func(fault *promise.PanicError) { err = fault })
			return err
		}
	}
	return cmp.Or(setting.NotNegative(name+".ReadBuffer", o.ReadBuffer), setting.NotNegative(name+".WriteBuffer", o.WriteBuffer))
}
