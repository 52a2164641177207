package seam

// A Tracer learns where things are made, so that a simulation can name the line behind each step and each
// leak. Production has none.
type Tracer interface {
	// Trace notes that the caller is making something of the given kind. If open is not nil, it reports
	// whether the thing is still unfinished. Call running just before each callback on its behalf.
	Trace(kind Kind, open func() bool) (running func())
	// Complain fails the test for a mistake that only a simulation makes one.
	Complain(what string)
}

// A Kind is a kind of thing that is traced.
type Kind string

// The kinds.
const (
	Task     Kind = "task"
	Listener Kind = "listener"
	Promise  Kind = "promise"
	Timer    Kind = "timer"
	Channel  Kind = "channel"
	Routine  Kind = "routine" // one wait of a routine
	Wake     Kind = "wake"    // the end of such a wait
	Hold     Kind = "hold"
)
