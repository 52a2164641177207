package loop

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/system"
	"github.com/eddy/eddy/netpoll"
)

// A DescriptorHandler has callbacks that run on the descriptor's loop. A panic in one closes the descriptor.
type DescriptorHandler struct {
	// OnReady is called on every turn while the descriptor is ready for something that is wanted, so it must read,
	// write, want less or close. It must not be nil.
	OnReady func(d *Descriptor, ready netpoll.Events)

	// OnClose comes last, once, if the descriptor was registered. It may be nil.
	OnClose func(d *Descriptor, err error)
}

// A Descriptor is a pollable file whose user does the reading and writing, for one that is no stream of bytes: an
// eventfd, a signalfd, a device. For a pipe or a terminal, [AdoptFile] is easier. Any goroutine may call its
// methods, and none blocks. In a shutdown it keeps working until the loop is quiet.
type Descriptor struct {
	channel
	handler  DescriptorHandler
	interest atomic.Uint32
	file     transport.Stream // used under mu, so that no call can reach a successor with the same number
}

// Watch takes over f, which the caller must not use again unless Watch fails. The result is a [Channel] that is not
// registered yet. The descriptor becomes non-blocking, as do its duplicates. Watch needs a platform with a poller.
func Watch(f *os.File, want netpoll.Events, h *DescriptorHandler) (*Descriptor, error) {
	switch {
	case f == nil:
		return nil, errNilFile
	case h == nil || h.OnReady == nil:
		return nil, errors.New("loop: DescriptorHandler.OnReady is nil")
	}
	file, err := system.WatchFile(f)
	if err != nil {
		return nil, fmt.Errorf("loop: watch: %w", err)
	}
	d := &Descriptor{handler: *h, file: file}
	d.node.Value = d
	d.Want(want)
	return d, nil
}

// Want changes the events that OnReady is called for. On the loop it applies at once.
func (d *Descriptor) Want(events netpoll.Events) {
	d.interest.Store(uint32(events & (netpoll.Readable | netpoll.Writable)))
	d.requestUpdate()
}

// Read makes one read. It returns [netpoll.ErrAgain] if that would block, and [io.EOF] at the end of input.
func (d *Descriptor) Read(p []byte) (int, error) {
	return d.transfer("read", func() (int, error) { return d.file.Read(p) })
}

// Write makes one write, which may take only a part of p. It returns [netpoll.ErrAgain] with what was not taken.
func (d *Descriptor) Write(p []byte) (int, error) {
	n, err := d.transfer("write", func() (int, error) { return d.file.Write([][]byte{p}) })
	if err == nil && n < len(p) {
		err = netpoll.ErrAgain
	}
	return n, err
}

func (d *Descriptor) transfer(op string, call func() (int, error)) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.requested(requestAbort) {
		return 0, d.opError(op, net.ErrClosed)
	}
	n, err := call()
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, netpoll.ErrAgain) {
		err = d.opError(op, err)
	}
	return n, err
}

// Close closes the descriptor by the end of the turn. A second call returns [net.ErrClosed].
func (d *Descriptor) Close() error {
	d.abort(nil)
	return d.firstClose()
}

func (d *Descriptor) addresses() (local, remote net.Addr) { return d.file.LocalAddr(), nil }
func (d *Descriptor) endpoint() transport.Endpoint        { return guarded{d.file, &d.channel} }

func (d *Descriptor) ready(r *reactor, events netpoll.Events) {
	if events &= netpoll.Events(d.interest.Load()); events != 0 {
		r.caller.run(&d.channel, func() { d.handler.OnReady(d, events) })
	}
}

func (d *Descriptor) applyPending(r *reactor) {
	d.opened(nil)
	switch r.stage {
	case seam.Aborting:
		d.abortForShutdown(r, 0)
	case seam.ClosingChannels:
		d.abort(nil)
	default:
		d.want(netpoll.Events(d.interest.Load()))
	}
}

func (d *Descriptor) releaseLocked(cause error) error { return d.closeError(cause, d.file.Close()) }

func (d *Descriptor) reportClosed(r *reactor, cause error) {
	if d.handler.OnClose != nil && (d.opening == nil || cause == nil) {
		r.caller.run(&d.channel, func() { d.handler.OnClose(d, cause) })
	}
}
