//go:build unix

package loop_test

import (
	"errors"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

func TestAUnixListenerRemovesItsOwnFileAndNotItsSuccessors(t *testing.T) {
	r := newRig(t)
	adopt := func(path string, wrap func(*net.UnixListener) net.Listener) (*loop.Listener, error) {
		nl, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		require.NoError(t, err)
		ln, err := loop.AdoptListener(wrap(nl), loop.ListenConfig{Handler: echoHandler})
		require.NoError(t, err)
		return ln, errOf(conformance.Await(r, r.Home.Register(ln)))
	}
	for name, listen := range map[string]func(string) (*loop.Listener, error){
		"Listen": func(path string) (*loop.Listener, error) {
			return r.Home.Listen("unix", path, echoHandler, loop.ConnConfig{})
		},
		"adopted": func(path string) (*loop.Listener, error) {
			return adopt(path, func(nl *net.UnixListener) net.Listener { return nl })
		},
		"blocking": func(path string) (*loop.Listener, error) {
			return adopt(path, func(nl *net.UnixListener) net.Listener { return struct{ *net.UnixListener }{nl} })
		},
	} {
		path := conformance.RealTime(t, "unix").Address(nil)
		old, err := listen(path)
		require.NoError(t, errors.Join(err, os.Remove(path)), name)
		successor, err := listen(path)
		require.NoError(t, errors.Join(err, old.Close()), name)
		roundTrip(t, plainDial(t, successor.Addr()), name)
		require.NoError(t, successor.Close())
		assert.ErrorIs(t, errOf(os.Lstat(path)), os.ErrNotExist, name)
	}
}
