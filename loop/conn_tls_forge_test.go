package loop_test

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"encoding/hex"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

const (
	recordAlert     = 21
	recordHandshake = 22
	recordData      = 23
)

// A forger is a server that has shaken hands with crypto/tls, and then writes records which that package never would.
type forger struct {
	t      *testing.T
	conn   net.Conn
	dialed *loop.Conn
	out    []byte // records that send has yet to write

	secret []byte // nil in TLS 1.2
	aead   cipher.AEAD
	iv     []byte
	seq    uint64
}

// dialForger connects the rig's loop, as the client, to a forger.
func (r *tlsRig) dialForger(version uint16) *forger {
	t := r.t
	ln, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer ln.Close()
	dial := r.loop.Dial(t.Context(), "tcp", ln.Addr().String(), r.handler, loop.ConnConfig{TLS: r.client})
	nc, err := ln.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _ = nc.Close() })
	require.NoError(t, nc.SetDeadline(time.Now().Add(30*time.Second)))

	var keyLog strings.Builder
	cfg := r.server.Clone()
	cfg.KeyLogWriter, cfg.SessionTicketsDisabled, cfg.MaxVersion = &keyLog, true, version
	cfg.CipherSuites = []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}
	sent := &copying{Conn: nc}
	server := tls.Server(sent, cfg)
	require.NoError(t, server.Handshake())
	f := &forger{t: t, conn: nc}
	f.dialed, err = dial.Await(context.Background())
	require.NoError(t, err)

	logged := func(label string, column int) []byte {
		fields := strings.Fields(keyLog.String())
		p, err := hex.DecodeString(fields[slices.Index(fields, label)+column])
		require.NoError(t, err)
		return p
	}
	switch {
	case version == tls.VersionTLS12:
		serverRandom := sent.written[11:43]
		block := keyBlock(logged("CLIENT_RANDOM", 2), slices.Concat([]byte("key expansion"), serverRandom, logged("CLIENT_RANDOM", 1)))
		f.setKey(block[16:32], block[36:40])
		f.seq = 1 // after Finished
	case server.ConnectionState().CipherSuite == tls.TLS_AES_128_GCM_SHA256:
		f.setSecret(logged("SERVER_TRAFFIC_SECRET_0", 2))
	default:
		t.Skip("this processor makes crypto/tls prefer a cipher that the standard library does not export")
	}
	return f
}

type copying struct {
	net.Conn
	written []byte
}

func (c *copying) Write(p []byte) (int, error) {
	c.written = append(c.written, p...)
	return c.Conn.Write(p)
}

// keyBlock is the first 64 bytes of the pseudorandom function of TLS 1.2.
func keyBlock(master, seed []byte) []byte {
	mac := func(parts ...[]byte) []byte {
		h := hmac.New(sha256.New, master)
		h.Write(slices.Concat(parts...))
		return h.Sum(nil)
	}
	return slices.Concat(mac(mac(seed), seed), mac(mac(mac(seed)), seed))
}

func (f *forger) setKey(key, iv []byte) {
	block, err := aes.NewCipher(key)
	require.NoError(f.t, err)
	f.aead, err = cipher.NewGCM(block)
	require.NoError(f.t, err)
	f.iv, f.seq = iv, 0
}

func (f *forger) setSecret(secret []byte) {
	f.secret = secret
	f.setKey(f.derive("key", 16), f.derive("iv", 12))
}

func (f *forger) derive(label string, size int) []byte {
	label = "tls13 " + label
	p, err := hkdf.Expand(sha256.New, f.secret, string(slices.Concat([]byte{0, byte(size), byte(len(label))}, []byte(label), []byte{0})), size)
	require.NoError(f.t, err)
	return p
}

func withLength(prefix []byte, n int) []byte { return binary.BigEndian.AppendUint16(prefix, uint16(n)) }

// record adds a record to out. Only TLS 1.3 has padding.
func (f *forger) record(kind byte, body []byte, padding int) {
	seq := binary.BigEndian.AppendUint64(nil, f.seq)
	f.seq++
	if f.secret == nil {
		sealed := f.aead.Seal(nil, slices.Concat(f.iv, seq), body, slices.Concat(seq, withLength([]byte{kind, 3, 3}, len(body))))
		f.out = append(f.out, slices.Concat(withLength([]byte{kind, 3, 3}, len(seq)+len(sealed)), seq, sealed)...)
		return
	}
	inner, nonce := slices.Concat(body, []byte{kind}, make([]byte, padding)), bytes.Clone(f.iv)
	subtle.XORBytes(nonce[4:], nonce[4:], seq)
	header := withLength([]byte{recordData, 3, 3}, len(inner)+f.aead.Overhead())
	f.out = f.aead.Seal(append(f.out, header...), nonce, inner, header)
}

func (f *forger) message(kind byte, body []byte) {
	f.record(recordHandshake, append(withLength([]byte{kind, 0}, len(body)), body...), 0)
}

func (f *forger) data(s string) { f.record(recordData, []byte(s), 0) }
func (f *forger) helloRequest() { f.message(0, nil) }

func (f *forger) keyUpdate() {
	f.message(24, []byte{0})
	f.setSecret(f.derive("traffic upd", sha256.Size))
}

func (f *forger) ticket(label string) {
	lifetimeAgeAndNonce, noExtensions := []byte{0, 0, 1, 0, 0, 0, 0, 0, 0}, []byte{0, 0}
	f.message(4, slices.Concat(withLength(lifetimeAgeAndNonce, len(label)), []byte(label), noExtensions))
}

func (f *forger) send() {
	require.NoError(f.t, errOf(f.conn.Write(f.out)))
	f.out = nil
}
