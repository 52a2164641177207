// Package perchannel has handlers that may block, beside one that may not.
package perchannel

import (
	"time"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

var last []byte

func slow() *loop.Handler {
	return &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		time.Sleep(1)
		last = in // want `in is valid only`
		return len(in)
	}}
}

func slowLines() *loop.Handler {
	return &loop.Handler{OnData: loop.Lines(80, func(*loop.Conn, []byte) { time.Sleep(1) })}
}

func serve(g *group.PerChannel, l *loop.Loop) []byte {
	g.Listen("local", "a", slow(), loop.ConnConfig{})
	g.Listen("local", "c", slowLines(), loop.ConnConfig{})
	shared := &loop.Handler{OnOpen: func(*loop.Conn) { time.Sleep(1) }} // want `time.Sleep blocks`
	l.Listen("local", "b", shared, loop.ConnConfig{})
	_ = group.Server{Handler: &loop.Handler{OnOpen: func(*loop.Conn) { time.Sleep(1) }}} // want `time.Sleep blocks`
	l.Execute(func() { time.Sleep(1) })                                                  // want `time.Sleep blocks`
	return last
}

func waitsForTheReceiver(inputs chan []byte, done, quit chan int) {
	_ = loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		select {
		case inputs <- in:
			<-done
		case <-quit:
		}
		return len(in)
	}}
	_ = loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		select {
		case inputs <- in: // want `sent on a channel`
		case <-quit:
		}
		return len(in)
	}}
}
