package group

import "github.com/eddy/eddy/executor"

// Stats returns the sum of the members' counters, and the worst of their queue delays. An executor that is in the
// group several times counts once.
func (g *Group[M]) Stats() executor.Stats {
	var sum executor.Stats
	for _, i := range g.distinct {
		addStats(&sum, g.executors[i].Stats())
	}
	return sum
}

func addStats(sum *executor.Stats, s executor.Stats) {
	sum.Pending += s.Pending
	sum.Completed += s.Completed
	sum.Rejected += s.Rejected
	sum.Panics += s.Panics
	sum.Timers += s.Timers
	sum.Routines += s.Routines
	sum.Holds += s.Holds
	sum.Wakeups += s.Wakeups
	sum.Uptime += s.Uptime
	sum.Busy += s.Busy
	if sum.Uptime > 0 {
		sum.BusyFraction = float64(sum.Busy) / float64(sum.Uptime)
	}
	sum.QueueDelay = max(sum.QueueDelay, s.QueueDelay)
	sum.Dropped += s.Dropped
	sum.MaxQueueDelay = max(sum.MaxQueueDelay, s.MaxQueueDelay)
}
