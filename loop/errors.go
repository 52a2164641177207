package loop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

var (
	// ErrAborted is what OnClose gets after [Conn.Abort] with a nil cause.
	ErrAborted = errors.New("loop: aborted")

	// ErrInputLimit closes a connection that has more than [ConnConfig.MaxInput] unconsumed bytes.
	ErrInputLimit = errors.New("loop: too much unconsumed input")

	// ErrOutputLimit refuses a write that would pass [PacketConfig.MaxOutput] or [ConnConfig.MaxOutput]. A connection is
	// then aborted, so that its stream has no hole.
	ErrOutputLimit = errors.New("loop: too much unsent output")

	// ErrBufferLimit closes the connections that hold the most when a loop passes [Config.MaxBuffered].
	ErrBufferLimit = errors.New("loop: the loop's connections buffer too much")

	// ErrBadLength closes a connection on which [Frames] has met a length that no frame can have.
	ErrBadLength = errors.New("loop: the frame's length is not valid")

	// ErrFrameTooLarge closes a connection on which a framing helper has met a frame above its limit.
	ErrFrameTooLarge = errors.New("loop: frame is too large")

	// ErrRegistered refuses a second registration of a channel.
	ErrRegistered = errors.New("loop: the channel is registered already")
)

// A timeoutError is recognized in each of the ways that package net's are.
type timeoutError struct {
	setting string
	after   time.Duration
}

func (e timeoutError) Error() string {
	return fmt.Sprintf("i/o timeout: %s of %v passed", e.setting, e.after)
}
func (timeoutError) Timeout() bool   { return true }
func (timeoutError) Temporary() bool { return true }

func (timeoutError) Is(target error) bool {
	return target == os.ErrDeadlineExceeded || target == context.DeadlineExceeded
}

// An unsentError says how much output its cause has cost.
type unsentError struct {
	cause  error
	unsent int
}

func withUnsent(cause error, unsent int) error {
	if unsent == 0 {
		return cause
	}
	return unsentError{cause, unsent}
}

func (e unsentError) Error() string {
	return fmt.Sprintf("%v, with %d bytes unsent", e.cause, e.unsent)
}
func (e unsentError) Unwrap() error { return e.cause }
func (e unsentError) Timeout() bool { return os.IsTimeout(e.cause) }

// opError adds what was being done, and between whom, to a transport's error. It takes no lock.
func (ch *channel) opError(op string, err error) error {
	e := &net.OpError{Op: op, Err: err}
	e.Source, e.Addr = ch.node.Value.addresses()
	if e.Addr == nil {
		e.Source, e.Addr = nil, e.Source
	}
	if e.Addr != nil {
		e.Net = e.Addr.Network()
	}
	return e
}

// closeError returns cause, or else what the closing of an endpoint returned.
func (ch *channel) closeError(cause, closing error) error {
	if cause != nil || closing == nil {
		return cause
	}
	return ch.opError("close", closing)
}
