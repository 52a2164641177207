package pktinfo

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Enable asks for the messages. A socket refuses those of the family that it lacks.
func Enable(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_PKTINFO, 1)
	_ = unix.SetsockoptInt(int(fd), unix.SOL_IPV6, unix.IPV6_RECVPKTINFO, 1)
}

// Parse returns the address that a reply should leave from, or the zero one.
func Parse(oob []byte) (local netip.Addr) {
	for len(oob) >= unix.SizeofCmsghdr {
		h, data, rest, err := unix.ParseOneSocketControlMessage(oob)
		switch oob = rest; {
		case err != nil:
			return local
		case h.Level == unix.SOL_IP && h.Type == unix.IP_PKTINFO && len(data) >= unix.SizeofInet4Pktinfo:
			return replyAddress(netip.AddrFrom4([4]byte(data[4:])), netip.AddrFrom4([4]byte(data[8:])))
		case h.Level == unix.SOL_IPV6 && h.Type == unix.IPV6_PKTINFO && len(data) >= unix.SizeofInet6Pktinfo:
			switch ip := netip.AddrFrom16([16]byte(data)); {
			case ip.Is4In6() || ip.IsMulticast():
			case ip.IsLinkLocalUnicast():
				local = ip.WithZone(strconv.FormatUint(uint64(binary.NativeEndian.Uint32(data[16:])), 10))
			default:
				local = ip
			}
		}
	}
	return local
}

// replyAddress prefers ipi_spec_dst, which is one of the machine's own even for a broadcast. But the kernel works that
// out as a datagram arrives, so for one that came before [Enable] there is only the address in its header.
func replyAddress(specific, header netip.Addr) netip.Addr {
	switch {
	case !specific.IsUnspecified():
		return specific
	case header.IsMulticast() || header == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		return netip.Addr{}
	}
	return header
}

// Put returns the message for a datagram that is to leave from local, in room. For the zero address it is empty.
func Put(room *[Size]byte, local netip.Addr) []byte {
	if !local.IsValid() {
		return nil
	}
	var h unix.Cmsghdr
	data := room[unix.CmsgLen(0):][:unix.SizeofInet6Pktinfo]
	if clear(data); local.Is4() {
		h.Level, h.Type, data = unix.SOL_IP, unix.IP_PKTINFO, data[:unix.SizeofInet4Pktinfo]
		*(*[4]byte)(data[4:]) = local.As4()
	} else {
		h.Level, h.Type = unix.SOL_IPV6, unix.IPV6_PKTINFO
		*(*[16]byte)(data) = local.As16()
		if link, err := strconv.ParseUint("0"+local.Zone(), 10, 32); err == nil {
			binary.NativeEndian.PutUint32(data[16:], uint32(link))
		}
	}
	h.SetLen(unix.CmsgLen(len(data)))
	copy(room[:], unsafe.Slice((*byte)(unsafe.Pointer(&h)), unix.SizeofCmsghdr))
	return room[:unix.CmsgSpace(len(data))]
}
