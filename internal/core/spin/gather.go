package spin

// A Gatherer lets a stream of tasks pile up for a moment before its executor takes them. Each taking moves the queue's
// cache line away from the submitter, so an executor that keeps up with every task slows it down several times.
//
// The zero value is ready to use, by one goroutine.
type Gatherer struct {
	taken  int  // the size of the last batch
	paused bool // since then
	skip   int  // how many chances to pause to let go by
}

const (
	gatherPauses = 128  // about 3 µs
	paidBatch    = 16   // a pause that gathers fewer was only a delay
	ampleBatch   = 1024 // takes so long to run that no pause is needed
	backOff      = 256
)

// Pause is for an executor that has finished a turn, and finds that more tasks have come meanwhile.
func (g *Gatherer) Pause() {
	switch {
	case g.skip > 0:
		g.skip--
	case g.taken < ampleBatch:
		g.paused = true
		for range gatherPauses {
			Relax()
		}
	}
}

// Took notes the size of a batch.
func (g *Gatherer) Took(tasks int) {
	if g.paused && tasks < paidBatch {
		g.skip = backOff
	}
	g.taken, g.paused = tasks, false
}
