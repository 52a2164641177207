package descriptor

import "golang.org/x/sys/unix"

// ConnectAtOnce turns off TCP_FASTOPEN_CONNECT, with which connect sends nothing until the first write. A dial would
// have no answer to wait for, and a shutdown before the answer would drop what was written.
func ConnectAtOnce(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT, 0)
}

// AwaitsFastOpen reports whether fd was dialed with TCP_FASTOPEN_CONNECT, and has no peer yet.
func AwaitsFastOpen(fd uintptr) bool {
	if on, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT); err != nil || on == 0 {
		return false
	}
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.State == unix.BPF_TCP_SYN_SENT
}
