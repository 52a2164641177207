// Package fault makes netpoll's system calls fail on demand. That takes the build tag eddy_faults; without it the
// functions here are constants, and the compiler removes them.
package fault

// A Call is a system call, or a family of them that netpoll treats alike.
type Call string

// The calls.
const (
	Accept     Call = "accept"
	Close      Call = "close"
	Connect    Call = "connect"
	Dup        Call = "dup"
	Name       Call = "getsockname"
	Option     Call = "sockopt"
	PollCreate Call = "poll create"
	PollChange Call = "poll change"
	PollWait   Call = "poll wait"
	PollTimer  Call = "poll timer"
	Read       Call = "read"
	RingEnter  Call = "ring enter"
	RingSetup  Call = "ring setup"
	Shutdown   Call = "shutdown"
	Socket     Call = "socket"
	Write      Call = "write"
)
