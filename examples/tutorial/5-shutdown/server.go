package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/eddy/eddy/loop"
)

// handler answers each line of a connection, in a routine for that connection.
func (o *office) handler(b bank) *loop.Handler {
	return loop.Serve(func(ctx context.Context, nc net.Conn) error {
		in := bufio.NewReader(nc)
		for {
			line, err := in.ReadSlice('\n') // The loop serves the other connections meanwhile.
			if err != nil {
				return err // io.EOF is a clean end.
			}
			reply, err := o.do(ctx, b, strings.Fields(strings.ToLower(string(line))))
			if err != nil {
				reply = "sorry: " + err.Error()
			}
			if _, err := fmt.Fprintln(nc, reply); err != nil {
				return err
			}
		}
	})
}

func (o *office) do(ctx context.Context, b bank, words []string) (string, error) {
	switch {
	case len(words) == 3 && words[0] == "reserve":
		return "reserved", o.reserve(words[1], words[2])
	case len(words) == 3 && words[0] == "pay":
		return o.pay(ctx, b, words[1], words[2])
	}
	return "", errors.New("say reserve or pay, a name, and a seat")
}
