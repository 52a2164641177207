package netpoll

// MaxTransfers is how many transfers share one system call.
const MaxTransfers = 64

// A Transfer is one Receive or Send on a stream socket.
type Transfer struct {
	// FD is the socket.
	FD FD

	// Send is true to send, and false to receive.
	Send bool

	// Data is what to send, or where to receive. It must not be empty.
	Data []byte

	// N is how many bytes were moved.
	N int

	// Err is the error, as the call would have returned it.
	Err error
}

// A ring makes many transfers in one system call.
type ring interface {
	// run makes the first n of at most MaxTransfers. It stops short only if the kernel takes no more for now.
	run(transfers []Transfer) (n int)
	close() error
}

// Transfer makes each of transfers without blocking. On [IOUring] they share a system call; elsewhere each is one.
// The kernel is done with their memory when Transfer returns.
func (p *Poller[T]) Transfer(transfers []Transfer) {
	for len(transfers) > 0 {
		n := 0
		if p.ring != nil && len(transfers) > 1 {
			n = p.ring.run(transfers[:min(len(transfers), MaxTransfers)])
		}
		if n == 0 {
			transfers[0].run()
			n = 1
		}
		transfers = transfers[n:]
	}
}

func (p *Poller[T]) closeRing() error {
	r := p.ring
	if r == nil {
		return nil
	}
	p.ring = nil
	return r.close()
}
