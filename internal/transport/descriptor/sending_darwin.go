package descriptor

import "golang.org/x/sys/unix"

// IsSendingLast reports whether a TCP socket that has shut its writing half is still waiting for its peer to confirm that.
func IsSendingLast(fd uintptr) bool {
	const finWait1, closing, lastAck = 6, 7, 8 // in netinet/tcp_fsm.h
	info, err := unix.GetsockoptTCPConnectionInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_CONNECTION_INFO)
	return err == nil && (info.State == finWait1 || info.State == closing || info.State == lastAck)
}
