package loop_test

import (
	"crypto/tls"

	"github.com/eddy/eddy/loop"
)

func ExampleConn_StartTLS() {
	cfg := &tls.Config{ /* with the server's certificate */ }
	_ = &loop.Handler{OnData: loop.Lines(1024, func(c *loop.Conn, line []byte) {
		if string(line) == "STARTTLS" {
			_, _ = c.WriteString("go ahead\n") // in the clear
			c.StartTLS(cfg)
		}
	})}
}
