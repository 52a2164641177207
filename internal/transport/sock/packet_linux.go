//go:build !eddy_portable

package sock

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/core/pool"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/internal/transport/pktinfo"
	"github.com/eddy/eddy/internal/transport/sys"
	"github.com/eddy/eddy/netpoll"
)

const maxPackets = 16 // in one system call

// mail is the arguments of recvmmsg and sendmmsg.
type mail struct {
	headers [maxPackets]struct {
		unix.Msghdr
		length uint32
	}
	vectors [maxPackets]unix.Iovec
	names   [maxPackets]unix.RawSockaddrInet6 // has room for either family
	infos   [maxPackets][pktinfo.Size]byte
}

var mails pool.Of[mail] // a mail points into itself, so it cannot live on the stack

func (m *mail) release() {
	clear(m.headers[:])
	clear(m.vectors[:])
	clear(m.names[:])
	mails.Put(m)
}

func (m *mail) setControl(i int, info []byte) {
	m.headers[i].Control = unsafe.SliceData(info)
	m.headers[i].SetControllen(len(info))
}

func (m *mail) exchange(fd netpoll.FD, kind fault.Call, name string, trap uintptr, packets []transport.Packet) (int, error) {
	for i, p := range packets {
		h := &m.headers[i]
		m.vectors[i].Base = unsafe.SliceData(p.Data)
		m.vectors[i].SetLen(len(p.Data))
		h.Iov = &m.vectors[i]
		h.SetIovlen(1)
		if kind == fault.Read || p.Addr.IsValid() {
			h.Name, h.Namelen = (*byte)(unsafe.Pointer(&m.names[i])), unix.SizeofSockaddrInet6
		}
	}
	return sys.Transferred(sys.Call(kind, name, func() (int, error) {
		return sys.Result(unix.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(&m.headers)), uintptr(len(packets)), unix.MSG_DONTWAIT, 0, 0))
	}))
}

// ReceivePackets fills the first n of packets from a UDP socket, cutting each Data to its datagram's length. Any
// error but ErrAgain is about a datagram sent earlier, and leaves the socket usable.
//
// It sets each of at, as far as that reaches, to the address of this machine that a reply to the
// datagram should leave from. That is known only to a socket that has IP_PKTINFO or IPV6_RECVPKTINFO.
func ReceivePackets(fd netpoll.FD, packets []transport.Packet, at []netip.Addr) (n int, err error) {
	m := mails.Get()
	defer m.release()
	for i := range min(len(at), maxPackets) {
		m.setControl(i, m.infos[i][:])
	}
	n, err = m.exchange(fd, fault.Read, "recvmmsg", unix.SYS_RECVMMSG, packets[:min(len(packets), maxPackets)])
	for i := range n {
		h := &m.headers[i]
		packets[i] = transport.Packet{Data: packets[i].Data[:h.length], Addr: decode(&m.names[i])}
		if i < len(at) {
			at[i] = pktinfo.Parse(m.infos[i][:h.Controllen])
		}
	}
	if err != nil {
		if earlier := earlierError(fd); earlier != nil {
			return 0, earlier
		}
	}
	return n, err
}

// SendPackets sends from a UDP socket, and is done with the first n of packets. Any error but ErrAgain is about
// the last of those, which was not sent, or about an earlier datagram. It leaves the socket usable.
//
// Each datagram leaves from its address in from, as far as that reaches. For a zero address, and for
// one from which it cannot be sent, the kernel chooses.
func SendPackets(fd netpoll.FD, packets []transport.Packet, from []netip.Addr) (n int, err error) {
	m := mails.Get()
	defer m.release()
	packets = packets[:min(len(packets), maxPackets)]
	for i, p := range packets {
		if err := encode(&m.names[i], p.Addr); err != nil {
			if i == 0 {
				return 1, err
			}
			packets = packets[:i]
			break
		}
		if i < len(from) {
			m.setControl(i, pktinfo.Put(&m.infos[i], from[i]))
		}
	}
	n, err = m.exchange(fd, fault.Write, "sendmmsg", unix.SYS_SENDMMSG, packets)
	if n == len(packets) || errors.Is(err, netpoll.ErrAgain) {
		return n, err
	}
	// The news of an earlier failure stops a send, although nothing is wrong with the datagram in hand.
	if earlier := earlierError(fd); earlier != nil || err == nil {
		return n, earlier
	}
	// The queue of errors shares the receive buffer. When that is full, the news comes without an entry.
	var last error
	send := func() error {
		_, last = m.exchange(fd, fault.Write, "sendmmsg", unix.SYS_SENDMMSG, packets[:1])
		return last
	}
	n, err = resend(err, send)
	if n == 0 || last == nil || len(from) == 0 || !from[0].IsValid() {
		return n, err
	}
	m.setControl(0, nil) // The machine may have lost that address.
	err = send()
	if errors.Is(err, netpoll.ErrAgain) {
		return 0, err
	}
	return 1, err
}

// keepErrors makes the kernel report ICMP errors even to a socket that is not connected, and say whom they concern.
func keepErrors(fd netpoll.FD) error {
	_ = setOption(fd, unix.SOL_IPV6, unix.IPV6_RECVERR, 1) // an IPv4 socket has no such option
	return setOption(fd, unix.SOL_IP, unix.IP_RECVERR, 1)
}

// earlierError takes the oldest ICMP error from the socket's queue. It skips local ones, which a send has returned.
func earlierError(fd netpoll.FD) error {
	for {
		var oob [128 + pktinfo.Size]byte
		_, n, _, to, err := unix.Recvmsg(int(fd), nil, oob[:], unix.MSG_ERRQUEUE|unix.MSG_DONTWAIT)
		if err != nil {
			return nil //nolint:nilerr // the queue is empty
		}
		messages, _ := unix.ParseSocketControlMessage(oob[:n]) // those that fit are whole
		for _, m := range messages {
			var e unix.SockExtendedErr
			isError := m.Header.Level == unix.SOL_IP && m.Header.Type == unix.IP_RECVERR ||
				m.Header.Level == unix.SOL_IPV6 && m.Header.Type == unix.IPV6_RECVERR
			if _, err := binary.Decode(m.Data, binary.NativeEndian, &e); isError && err == nil && e.Origin != unix.SO_EE_ORIGIN_LOCAL {
				return &net.OpError{Op: "write", Net: "udp", Addr: address("udp", to), Err: os.NewSyscallError("sendto", unix.Errno(e.Errno))}
			}
		}
	}
}

// A socket of either family takes an IPv4 address in its own form.
func encode(name *unix.RawSockaddrInet6, to netip.AddrPort) (err error) {
	ip := to.Addr().Unmap()
	if ip.Is4() {
		*inet4(name) = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: ip.As4()}
	} else {
		name.Family, name.Addr = unix.AF_INET6, ip.As16()
		name.Scope_id, err = zoneOf(ip)
	}
	binary.BigEndian.PutUint16(portBytes(name), to.Port())
	return err
}

func decode(name *unix.RawSockaddrInet6) netip.AddrPort {
	port := binary.BigEndian.Uint16(portBytes(name))
	if name.Family == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4(inet4(name).Addr), port)
	}
	return netip.AddrPortFrom(ipv6(name.Addr, name.Scope_id), port)
}

func inet4(name *unix.RawSockaddrInet6) *unix.RawSockaddrInet4 {
	return (*unix.RawSockaddrInet4)(unsafe.Pointer(name))
}

func portBytes(name *unix.RawSockaddrInet6) []byte { return (*[2]byte)(unsafe.Pointer(&name.Port))[:] }
