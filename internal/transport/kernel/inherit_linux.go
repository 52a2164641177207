//go:build !eddy_portable

package kernel

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/netpoll"
)

// An inheritance gives TCP connections the options of their listener. Linux does that itself and gVisor does not, so
// the first connection is compared with the listener, and only what it lacked is set from then on.
type inheritance struct {
	options  []option // before the comparison all that matter, and after it those that are not inherited
	compared bool
}

type option struct{ level, name, value int }

func newInheritance(listener netpoll.FD, o netpoll.Options) inheritance {
	var options []option
	for _, opt := range []option{
		{level: unix.IPPROTO_TCP, name: unix.TCP_NODELAY},
		{level: unix.IPPROTO_TCP, name: unix.TCP_KEEPIDLE},
		{level: unix.IPPROTO_TCP, name: unix.TCP_KEEPINTVL},
		{level: unix.IPPROTO_TCP, name: unix.TCP_KEEPCNT},
		{level: unix.SOL_SOCKET, name: unix.SO_KEEPALIVE},
	} {
		var err error
		if opt.value, err = opt.get(listener); err == nil { // Control may have changed what o asks for.
			options = append(options, opt)
		}
	}
	for _, size := range []option{{unix.SOL_SOCKET, unix.SO_RCVBUF, o.ReadBuffer}, {unix.SOL_SOCKET, unix.SO_SNDBUF, o.WriteBuffer}} {
		if size.value > 0 { // The kernel reports twice the size that it was given, so this value is not the listener's.
			size.value = min(size.value, 1<<30)
			options = append(options, size)
		}
	}
	return inheritance{options: options}
}

func (o option) get(fd netpoll.FD) (int, error) { return unix.GetsockoptInt(int(fd), o.level, o.name) }

func (h *inheritance) pass(listener, conn netpoll.FD) {
	if !h.compared {
		h.compared = true
		h.options = slices.DeleteFunc(h.options, func(o option) bool {
			want, _ := o.get(listener)
			got, err := o.get(conn)
			return err == nil && got == want
		})
	}
	for _, o := range h.options {
		_ = unix.SetsockoptInt(int(conn), o.level, o.name, o.value) // The listener took it, so only a dead connection refuses.
	}
}
