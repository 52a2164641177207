// Package goroutine tells goroutines apart, and knows which of them belong to executors.
package goroutine

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strconv"
)

// An ID tells a goroutine from every other that is alive. It is never zero.
// The runtime may give it to another goroutine later, so forget it on exit.
type ID uint64

// Number returns the number by which stack traces know the calling goroutine. It takes microseconds.
func Number() uint64 {
	var buf [40]byte
	header := bytes.TrimPrefix(buf[:runtime.Stack(buf[:], false)], []byte("goroutine "))
	digits, _, _ := bytes.Cut(header, []byte(" "))
	n, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		panic("eddy: runtime.Stack has an unknown header: " + err.Error())
	}
	return n
}

// CalledFromC reports whether the caller is inside a callback from C, whose frames are on the thread's own stack.
func CalledFromC() bool { return leavesStack() && hasFrame("runtime.cgocallbackg") }

func hasFrame(function string) bool {
	pcs := make([]uintptr, 64)
	n := runtime.Callers(0, pcs)
	for ; n == len(pcs); n = runtime.Callers(0, pcs) {
		pcs = make([]uintptr, 4*n)
	}
	return slices.ContainsFunc(pcs[:n], func(pc uintptr) bool { return runtime.FuncForPC(pc-1).Name() == function })
}

// Stack returns the stack trace of the goroutine with the given [Number], or nil if it has exited.
// It stops the world.
func Stack(number uint64) []byte {
	header := fmt.Appendf(nil, "goroutine %d ", number)
	for trace := range bytes.SplitSeq(Stacks(), []byte("\n\n")) {
		if bytes.HasPrefix(trace, header) {
			return bytes.Clone(trace)
		}
	}
	return nil
}

// Stacks returns the stack traces of all goroutines. It stops the world.
func Stacks() []byte {
	// Each try stops the world for a walk of every stack, whether or not the traces fit.
	for size := 1<<16 + 2048*runtime.NumGoroutine(); ; size *= 4 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size {
			return buf[:n]
		}
	}
}
