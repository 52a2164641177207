// Package perchannel has handlers that may block, beside one that may not.
package perchannel

import (
	"time"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

var last []byte

func slow() *loop.Handler {
	return &loop.Handler{OnData: loop.Lines(80, func(_ *loop.Conn, line []byte) {
		time.Sleep(1)
		last = line // want `line is valid only`
	})}
}

func serve(g *group.PerChannel, l *loop.Loop) []byte {
	g.Listen("local", "a", slow(), loop.ConnConfig{})
	shared := &loop.Handler{OnOpen: func(*loop.Conn) { time.Sleep(1) }} // want `time.Sleep blocks`
	l.Listen("local", "b", shared, loop.ConnConfig{})
	_ = group.Server{Handler: &loop.Handler{OnOpen: func(*loop.Conn) { time.Sleep(1) }}} // want `time.Sleep blocks`
	l.Execute(func() { time.Sleep(1) })                                                  // want `time.Sleep blocks`
	return last
}

func waitsForTheReceiver(lines chan []byte, done, quit chan int) {
	loop.Lines(80, func(_ *loop.Conn, line []byte) {
		select {
		case lines <- line:
			<-done
		case <-quit:
		}
	})
	loop.Lines(80, func(_ *loop.Conn, line []byte) {
		select {
		case lines <- line: // want `sent on a channel`
		case <-quit:
		}
	})
}
