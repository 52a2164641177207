package transport

// A Reaper is a [Sink] whose loop does not terminate before a closed endpoint's goroutines have ended. A Sink that
// stands between an endpoint and its channel passes the call on.
type Reaper interface {
	// Reap is called from the endpoint's Close. done must be called once, and within a bounded time.
	Reap() (done func())
}
