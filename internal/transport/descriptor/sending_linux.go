package descriptor

import "golang.org/x/sys/unix"

// IsSendingLast reports whether a TCP socket that has shut its writing half is still waiting for its peer to confirm that.
func IsSendingLast(fd uintptr) bool {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && (info.State == unix.BPF_TCP_FIN_WAIT1 || info.State == unix.BPF_TCP_CLOSING || info.State == unix.BPF_TCP_LAST_ACK)
}
