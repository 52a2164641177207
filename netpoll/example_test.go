//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/eddy/eddy/netpoll"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func Example() {
	poller := must(netpoll.New[string](""))
	defer poller.Close()
	r, w, err := os.Pipe()
	must(r, err)
	defer r.Close()
	defer w.Close()

	fd := must(netpoll.Dup(r))
	token := must(poller.Add(fd, netpoll.Readable, "the pipe"))
	must(w.WriteString("hello"))

	must(poller.Wait(time.Second))
	for name, ready, ok := poller.Next(); ok; name, ready, ok = poller.Next() {
		p := make([]byte, 64)
		n := must(fd.Read(p))
		fmt.Printf("%s is %v: %s\n", name, ready, p[:n])
	}
	fmt.Println(poller.Remove(token), fd.Close())
	// Output:
	// the pipe is readable: hello
	// <nil> <nil>
}
