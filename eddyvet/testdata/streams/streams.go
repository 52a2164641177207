// want package:"routines: true"

// Package streams has reads and writes, which block or not by what they are given.
package streams

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

type store struct{ file, out *os.File }

func newStore(file *os.File) *store { return &store{file: file, out: os.Stdout} }

func files(e *executor.Executor, s *store, unseen io.Writer) {
	lines := bufio.NewScanner(os.Stdin)
	_, pipe, _ := os.Pipe()
	e.Execute(func() {
		s.file.Sync()                     // want `os.File.Sync on a file blocks the executor; move it into executor.Block`
		fmt.Fprintln(s.file, "a")         // want `fmt.Fprintln on a file`
		json.NewEncoder(s.file).Encode(1) // want `json.Encoder.Encode on a file`
		io.Copy(unseen, s.file)           // want `io.Copy on a file`
		lines.Scan()                      // want `bufio.Scanner.Scan on a file`
		greet(s.file)                     // want `io.WriteString on a file .*through greet`

		greet(os.Stdout)
		greet(new(bytes.Buffer))
		greet(unseen)
		os.Stderr.WriteString("a")
		s.out.WriteString("a")
		json.NewEncoder(os.Stdout).Encode(1)
		pipe.Write(nil)
		println(s.file.Name(), s.file.Close())
	})
}

func greet(w io.Writer) { io.WriteString(w, "hello") }

func sockets(e *executor.Executor, tcp *net.TCPConn, unseen net.Conn) {
	dialed, _ := net.Dial("tcp", "a:1")
	metrics, _ := net.Dial("udp", "a:1")
	ln, _ := net.Listen("tcp", ":1")
	e.Execute(func() {
		dialed.Write(nil) // want `net.Conn.Write on a socket of package net blocks the executor; give the socket to package loop`
		tcp.Read(nil)     // want `Read on a socket`
		ln.Accept()       // want `Accept on a socket`
		metrics.Read(nil) // want `Read on a socket`
		metrics.Write(nil)
		unseen.Write(nil)
		dialed.Close()
	})
}

var views = loop.Serve(func(_ context.Context, nc net.Conn) error {
	if _, err := http.ReadRequest(bufio.NewReader(nc)); err != nil {
		return err
	}
	greet(nc)
	_, err := io.Copy(nc, nc)
	return err
})
