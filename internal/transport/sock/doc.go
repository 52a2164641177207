// Package sock has the calls on non-blocking sockets that only the kernel transport needs.
package sock
