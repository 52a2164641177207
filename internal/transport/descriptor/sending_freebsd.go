package descriptor

// IsSendingLast returns false. It is asked only of a socket that names no peer, and FreeBSD's does for as long as it sends.
func IsSendingLast(uintptr) bool { return false }
