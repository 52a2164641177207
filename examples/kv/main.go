// Kv is a small server of the Redis protocol.
//
//	go run ./examples/kv [-addr 127.0.0.1:6380] [-tls-cert cert.pem -tls-key key.pem]
//	redis-cli -p 6380 set greeting hello ex 10
//
// It has PING, ECHO, SET (with EX or PX), GET, DEL, INCR, EXPIRE, TTL and QUIT, and as much of CONFIG GET as
// redis-benchmark asks for. Requests may be pipelined, and may be typed as plain lines.
//
// One loop owns the keys and the connections, so there is no lock, and keys expire by that loop's timers.
//
// A request may have 16 MiB and 65,536 words, and a typed line 64 KiB. One that is larger, or malformed, gets an error
// and ends its connection. A client with 8 MiB of replies unread is not read from until it catches up. Nothing bounds
// the number of keys. SIGINT or SIGTERM serves the clients until they are quiet. If it has to cut one off, the program
// exits 1.
package main

import (
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log"

	"github.com/eddy/eddy/examples/internal/serve"
	"github.com/eddy/eddy/loop"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:6380", "`host:port` to listen on")
	certFile := flag.String("tls-cert", "", "serve TLS with the certificate in this PEM `file`")
	keyFile := flag.String("tls-key", "", "PEM `file` with the certificate's private key")
	flag.Parse()
	if err := run(*addr, *certFile, *keyFile); err != nil {
		log.Fatal(err)
	}
}

func run(addr, certFile, keyFile string) error {
	secure, err := loadTLS(certFile, keyFile)
	if err != nil {
		return err
	}
	l, err := loop.New(loop.Config{})
	if err != nil {
		return err
	}
	defer l.ShutdownNow() // in case of an early return
	ln, err := listen(l, addr, secure)
	if err != nil {
		return err
	}
	return serve.UntilSignal(ln.Addr(), l)
}

// loadTLS returns nil if neither file is named.
func loadTLS(certFile, keyFile string) (*tls.Config, error) {
	switch {
	case certFile == "" && keyFile == "":
		return nil, nil
	case certFile == "" || keyFile == "":
		return nil, errors.New("-tls-cert and -tls-key need each other")
	}
	cert, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("-tls-cert and -tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{cert}}, nil
}
