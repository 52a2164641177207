package effect

import (
	"go/ast"
	"go/constant"
	"slices"
	"strings"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// A stream is what a reader or a writer evidently is.
type stream int

const (
	streamUnknown  stream = iota
	streamLog             // the console or a pipe, to which a write is let pass
	streamFile            // any other *os.File
	streamSocket          // a connection or a listener of package net
	streamDatagram        // a socket on which a write does not wait for the peer
	streamView            // one of eddy's, which suspends a routine
)

// maxWrappers bounds how many readers around a stream are seen through. A variable can be wrapped in itself.
const maxWrappers = 4

// streams records a call that reads or writes, according to its stream.
func (w *walker) streams(s state, target source.Target, call *ast.CallExpr, path source.Path) {
	var from, to stream
	switch fn := target.Object; {
	case !w.recording:
	case api.ReadMethods.Has(fn):
		from = w.stream(target.Receiver, target.Frame, maxWrappers)
	case api.WriteMethods.Has(fn):
		to = w.stream(target.Receiver, target.Frame, maxWrappers)
	case call == nil:
	case api.Secures.Has(fn):
		if w.stream(call.Args[0], w.frame, maxWrappers) == streamView {
			w.record(s, Effect{Kind: SecuresView, Path: path})
		}
	case api.Reads.Has(fn):
		from = w.stream(call.Args[0], w.frame, maxWrappers)
	case api.Writes.Has(fn):
		to = w.stream(call.Args[0], w.frame, maxWrappers)
	case api.Copies.Has(fn) && len(call.Args) > 1:
		to, from = w.stream(call.Args[0], w.frame, maxWrappers), w.stream(call.Args[1], w.frame, maxWrappers)
	}
	switch step := path[0]; {
	case from == streamFile || to == streamFile:
		w.blocks(step.Pos, step.Name+" on a file", adviceGo)
	case from == streamSocket || from == streamDatagram || to == streamSocket:
		w.blocks(step.Pos, step.Name+" on a socket of package net", adviceAdopt)
	case from == streamView: // a write to a view only queues its bytes, so a lock may be held across it
		w.record(s, Effect{Kind: Suspends, Path: path})
	}
}

// stream returns the kind on which all the origins of e agree.
func (w *walker) stream(e ast.Expr, frame *source.Frame, limit int) stream {
	var kinds []stream
	for _, origin := range w.Origins(e, frame) {
		if limit > 0 {
			kinds = append(kinds, w.streamAt(origin, limit-1))
		}
	}
	switch kinds = slices.Compact(kinds); {
	case slices.Contains(kinds, streamLog):
		return streamLog
	case len(kinds) == 1 && kinds[0] != streamUnknown:
		return kinds[0]
	}
	return w.streamOfType(e)
}

func (w *walker) streamAt(origin source.Origin, limit int) stream {
	if api.Console.Has(w.Object(origin.Expr)) {
		return streamLog
	}
	if w.connections[w.Owner(w.Var(origin.Expr))] {
		return streamView
	}
	call, ok := origin.Expr.(*ast.CallExpr)
	if !ok {
		return w.streamOfType(origin.Expr)
	}
	switch callee := w.Callee(call); {
	case api.Views.Has(callee):
		return streamView
	case api.Pipes.Has(callee):
		return streamLog
	case api.FileCalls.Has(callee):
		return streamFile
	case api.Wrappers.Has(callee):
		return w.stream(call.Args[0], origin.Frame, limit)
	case api.Accepts.Has(callee):
		return w.stream(source.Receiver(call), origin.Frame, limit)
	case api.Dials.Has(callee), api.Listens.Has(callee):
		if slices.ContainsFunc(call.Args, w.namesStreamNetwork) {
			return streamSocket
		}
		return streamDatagram
	}
	return w.streamOfType(call)
}

func (w *walker) namesStreamNetwork(e ast.Expr) bool {
	value := w.TypesInfo.Types[e].Value
	if value == nil || value.Kind() != constant.String {
		return false
	}
	network := strings.TrimRight(constant.StringVal(value), "46")
	return network == "tcp" || network == "unix"
}

func (w *walker) streamOfType(e ast.Expr) stream {
	switch name := api.TypeName(w.TypesInfo.TypeOf(e)); {
	case api.FileTypes.Has(name):
		return streamFile
	case api.SocketTypes.Has(name):
		return streamSocket
	case api.DatagramTypes.Has(name):
		return streamDatagram
	}
	return streamUnknown
}
