// Package sys makes the system calls of pollers and non-blocking descriptors.
package sys

import "errors"

// ErrAgain is netpoll's.
var ErrAgain = errors.New("netpoll: not ready")
