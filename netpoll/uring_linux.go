//go:build !eddy_portable

package netpoll

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/sys"
)

// From linux/io_uring.h.
const (
	uringSetupSubmitAll = 1 << 7 // since 5.18, and so it also stands for the older features used here
	uringEnterGetEvents = 1
	uringOffsetEntries  = 0x10000000
	uringOpSend         = 26
	uringOpRecv         = 27
)

type uringParams struct {
	sqEntries, cqEntries, flags uint32
	_                           [7]uint32
	sq                          struct {
		head, tail, _, _, _, _, array uint32
		_                             [3]uint32
	}
	cq struct {
		head, tail, _, _, _, entries uint32
		_                            [4]uint32
	}
}

type submission struct {
	opcode, flags uint8
	_             uint16
	fd            int32
	_             uint64
	address       uint64
	length        uint32
	messageFlags  uint32
	userData      uint64
	_             [3]uint64
}

type completion struct {
	userData uint64
	result   int32
	_        uint32
}

// A uring is used for non-blocking calls only, which complete as they are submitted. So it is empty between runs,
// belongs to no thread, and never leaves Go's memory in the kernel's hands.
type uring struct {
	fd             FD
	rings, entries []byte // mapped

	sqHead, sqTail, cqHead, cqTail *atomic.Uint32
	submissions                    []submission
	completions                    []completion
}

func newURing() (*uring, error) {
	p := uringParams{flags: uringSetupSubmitAll}
	fd, err := sys.Call(fault.RingSetup, "io_uring_setup", func() (int, error) {
		return sys.Result(unix.Syscall(unix.SYS_IO_URING_SETUP, MaxTransfers, uintptr(unsafe.Pointer(&p)), 0))
	})
	if err != nil {
		return nil, err
	}
	r := &uring{fd: FD(fd)}
	size := max(p.sq.array+4*p.sqEntries, p.cq.entries+uint32(unsafe.Sizeof(completion{}))*p.cqEntries)
	if r.rings, err = r.share(0, size); err == nil {
		r.entries, err = r.share(uringOffsetEntries, uint32(unsafe.Sizeof(submission{}))*p.sqEntries)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	word := func(offset uint32) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&r.rings[offset])) }
	r.sqHead, r.sqTail, r.cqHead, r.cqTail = word(p.sq.head), word(p.sq.tail), word(p.cq.head), word(p.cq.tail)
	r.submissions = unsafe.Slice((*submission)(unsafe.Pointer(&r.entries[0])), p.sqEntries)
	r.completions = unsafe.Slice((*completion)(unsafe.Pointer(&r.rings[p.cq.entries])), p.cqEntries)
	for i := range p.sqEntries {
		word(p.sq.array + 4*i).Store(i)
	}
	return r, nil
}

func (r *uring) share(offset int64, size uint32) (memory []byte, err error) {
	err = sys.Do(fault.RingSetup, "mmap", func() (err error) {
		memory, err = unix.Mmap(int(r.fd), offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
		return err
	})
	return memory, err
}

func (r *uring) run(transfers []Transfer) int {
	start := r.sqTail.Load()
	for i := range transfers {
		t := &transfers[i]
		s := submission{
			opcode: uringOpRecv, fd: int32(t.FD), userData: uint64(i), messageFlags: unix.MSG_DONTWAIT,
			address: uint64(uintptr(unsafe.Pointer(&t.Data[0]))), length: uint32(min(len(t.Data), sys.MaxTransfer)),
		}
		if t.Send {
			s.opcode, s.messageFlags = uringOpSend, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL
			s.length = uint32(fault.Shorten(int(s.length)))
		}
		r.submissions[(start+uint32(i))%MaxTransfers] = s
	}
	r.sqTail.Store(start + uint32(len(transfers)))
	r.enter(len(transfers), len(transfers))

	// What the kernel did not take is withdrawn, for the caller to try again.
	head := r.sqHead.Load()
	r.sqTail.Store(head)
	taken := int(head - start)
	for left := taken - r.reap(transfers); left > 0; left -= r.reap(transfers) {
		r.enter(0, left)
	}
	runtime.KeepAlive(transfers)
	return taken
}

// enter's outcome is read from the rings, which say more than its result does.
func (r *uring) enter(submit, complete int) {
	if fault.At(fault.RingEnter) == nil {
		_, _, _ = unix.RawSyscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(submit), uintptr(complete), uringEnterGetEvents, 0, 0)
	}
}

// reap notes the results that have arrived, and returns their number.
func (r *uring) reap(transfers []Transfer) int {
	head, tail := r.cqHead.Load(), r.cqTail.Load()
	for i := head; i != tail; i++ {
		c := r.completions[i&uint32(len(r.completions)-1)]
		t := &transfers[c.userData]
		t.N, t.Err = max(int(c.result), 0), nil
		switch errno := unix.Errno(-c.result); {
		case c.result >= 0 && !t.Send:
			t.N, t.Err = sys.EndOfInput(t.N, nil)
		case c.result >= 0:
		case errno == unix.EAGAIN || errno == unix.EINTR:
			t.Err = ErrAgain
		case t.Send:
			t.Err = os.NewSyscallError("write", errno)
		default:
			t.Err = os.NewSyscallError("read", errno)
		}
	}
	r.cqHead.Store(tail)
	return int(tail - head)
}

func (r *uring) close() (err error) {
	for _, memory := range [][]byte{r.rings, r.entries} {
		if memory != nil {
			err = errors.Join(err, unix.Munmap(memory))
		}
	}
	return errors.Join(err, r.fd.Close())
}
