//go:build (darwin || freebsd) && !eddy_portable

package kernel

import "github.com/eddy/eddy/netpoll"

// An inheritance has nothing to do here, where package system sets TCP's options on each connection.
type inheritance struct{}

func newInheritance(netpoll.FD, netpoll.Options) inheritance { return inheritance{} }

func (*inheritance) pass(_, _ netpoll.FD) {}
