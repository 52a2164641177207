package loop_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/smtp"
	"net/textproto"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// Guarantee C16.
func TestPackageSMTPStartsTLS(t *testing.T) {
	serverTLS, clientTLS := testcert.Pair(t)
	answer := func(c *loop.Conn, line string) {
		_, secure := c.ConnectionState()
		switch verb, _, _ := strings.Cut(line, " "); {
		case verb == "EHLO" && !secure:
			say(t, c, "250-eddy\r\n250 STARTTLS\r\n")
		case verb == "STARTTLS":
			say(t, c, "220 go ahead\r\n")
			c.StartTLS(serverTLS)
		case verb == "QUIT":
			say(t, c, "221 bye\r\n")
		case secure:
			say(t, c, "250 ok\r\n")
		default:
			say(t, c, "530 STARTTLS first\r\n")
		}
	}
	for name, h := range map[string]*loop.Handler{
		"Lines": {
			OnOpen: func(c *loop.Conn) { say(t, c, "220 eddy\r\n") },
			OnData: loop.Lines(100, func(c *loop.Conn, line []byte) { answer(c, string(line)) }),
		},
		"Serve": loop.Serve(func(_ context.Context, nc net.Conn) error {
			say(t, nc, "220 eddy\r\n")
			for in := textproto.NewReader(bufio.NewReader(nc)); ; {
				line, err := in.ReadLine()
				if err != nil {
					return err
				}
				if answer(loop.ConnOf(nc), line); line == "STARTTLS" {
					in.R.Reset(nc)
				}
			}
		}),
	} {
		ln, err := newRig(t).Home.Listen("tcp", anyPort, h, loop.ConnConfig{})
		require.NoError(t, err)
		client, err := smtp.NewClient(plainDial(t, ln.Addr()), testcert.Name)
		require.NoError(t, err)
		assert.ErrorContains(t, client.Mail("ann@eddy.test"), "530", name)
		assert.NoError(t, errors.Join(client.StartTLS(clientTLS), client.Mail("ann@eddy.test"), client.Quit()), name)
	}
}

func TestAnAdoptedConnectionTakesItsRoleInStartTLSFromTheConfiguration(t *testing.T) {
	serverTLS, clientTLS := testcert.Pair(t)
	r, client := newRig(t), new(end)
	near, far := net.Pipe()
	for nc, side := range map[net.Conn]struct {
		*end
		*tls.Config
	}{near: {client, clientTLS}, far: {conformance.Echoing(), serverTLS}} {
		c, err := loop.Adopt(nc, r.Track(side.end), loop.ConnConfig{})
		require.NoError(t, err)
		c.StartTLS(side.Config)
		conformance.Must(r, r.Home.Register(c))
	}
	r.Write(client.Conn(), "hello")
	r.Got(client, "hello")
}

// Guarantee C16.
func TestAStartTLSThatIsRefusedLetsNoClearCommandRun(t *testing.T) {
	serverTLS, _ := testcert.Pair(t)
	for name, refuse := range map[string]func(*loop.Conn){
		"no certificate": func(c *loop.Conn) { c.StartTLS(new(tls.Config)) },
		"no more writes": func(c *loop.Conn) {
			assert.NoError(t, c.CloseWrite())
			c.StartTLS(serverTLS)
		},
	} {
		var ran []string
		lines := &loop.Handler{OnData: loop.Lines(100, func(c *loop.Conn, line []byte) {
			ran = append(ran, string(line))
			refuse(c)
		})}
		routine := loop.Serve(func(_ context.Context, nc net.Conn) error {
			hear(t, nc, "STARTTLS\n")
			refuse(loop.ConnOf(nc))
			rest, err := io.ReadAll(nc)
			ran = append(ran, string(rest))
			return err
		})
		for _, h := range []*loop.Handler{lines, routine} {
			testkit.New(t).Serve(h, loop.ConnConfig{}).Send("STARTTLS\nDELETE everything\n")
		}
		assert.Equal(t, []string{"STARTTLS", ""}, ran, name)
	}
}
