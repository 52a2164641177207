//go:build !linux

// Package alarm makes one of Go's timers punctual, on Linux.
package alarm

import "time"

// An Alarm does nothing outside Linux.
type Alarm struct{}

// Set does nothing.
func (*Alarm) Set(time.Duration) {}

// Close does nothing.
func (*Alarm) Close() {}
