// Package pktinfo reads and writes the control messages that say which of a machine's addresses a datagram came to, or
// is to leave from. Only Linux's are known; elsewhere a datagram has no such address, and the kernel chooses one.
package pktinfo

// Size is room for the control messages of one datagram, with some to spare for others that a socket may have asked for.
const Size = 160
