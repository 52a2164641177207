package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
)

// Config configures a simulation. The zero value is valid, loses no data, and moves the clock only when idle.
type Config struct {
	// Runs is how many runs [Explore] makes. It defaults to 200. For [Exhaustive] it is a limit, and defaults to 100,000.
	Runs int

	// Seed picks the runs. The same seed gives the same ones, so a test does not fail by chance.
	Seed uint64

	// Strategy picks what runs next when there is a choice.
	Strategy Strategy

	// Tape, if set, is the one run to make, as a [Failure] gave it.
	Tape string

	// MaxSteps is the budget of each call that steps the simulation. It defaults to 100,000.
	MaxSteps int

	// TimeSlip lets the clock move while work is pending, so that a timeout can race a result. It is the most that
	// the clock gains between two moments at which everything is idle.
	TimeSlip time.Duration

	// WholeIO turns off short reads and writes, which otherwise split streams anywhere.
	WholeIO bool

	// Network is the state of the network at the start.
	Network Network

	// Races looks for data races between executors, their functions and the goroutines of hosts, under go test -race. It is for
	// [Explore], [Find] and [Fuzz], and makes each run twice. See [Sim.Observe] for what a checker shares.
	Races bool

	// Bubble makes each run in a [testing/synctest] bubble, so that ordinary Go can take part: see [Sim.Host]. Package time and
	// context.WithTimeout then use the virtual clock. What goroutines do is not on the tape, so a replay may differ.
	// [NewWith] has to be called inside synctest.Test.
	//
	// To empty libraries' pools, it forces collections around each run, and runs of parallel tests take turns.
	Bubble bool

	// Strict fails a test that ends with a timer, a channel or a promise that only the final shutdown settles.
	Strict bool

	// Patience is how long, on the real clock, to wait for a function that [executor.Go] started, or in a
	// bubble for a step to end. It defaults to 10 s.
	Patience time.Duration

	// ShrinkRuns is how many runs may be spent on making a failure simpler. It defaults to 5,000, or fewer if those
	// have taken 5 million steps; a tenth of each with Bubble. If it is negative, nothing is shrunk.
	ShrinkRuns int
}

// A Strategy is a way to pick the next step from those that may run.
type Strategy int

// The strategies.
const (
	// Mixed alternates between Uniform and Priority from run to run.
	Mixed Strategy = iota

	// Uniform picks any with equal chance.
	Uniform

	// Priority ranks the executors at random and always runs the highest, which it demotes at up to three points
	// of the run, as the PCT algorithm does. It finds what needs one executor to get far ahead of another.
	Priority

	// Exhaustive tries every combination of choices, and fails the test if there are more than [Config.Runs].
	Exhaustive

	// InOrder picks the one that has waited longest. Faults, chunk sizes and [Sim.Choose] still vary.
	InOrder
)

// Network says what the simulated network does to traffic. The zero value delivers everything at once.
type Network struct {
	// Anything sent takes Latency, plus up to Jitter, to arrive. Streams stay in order; datagrams need not.
	Latency, Jitter time.Duration

	// Buffer is the size of a socket's send buffer and of its receive buffer, unless its options give another.
	// It defaults to 64 KiB.
	Buffer int

	// Refuse is the chance, from 0 to 1, that a dial is refused although somebody listens. Reset is the chance
	// that a connection breaks just as some bytes would have arrived.
	Refuse, Reset float64

	// Loss, Duplicate and Reorder are the chances that a datagram is lost, arrives twice, or takes twice its time and
	// 1 ms more.
	Loss, Duplicate, Reorder float64

	// Bandwidth is the bytes a second that pass between two hosts, each way. Datagrams are lost once a send buffer's
	// worth is waiting. If zero, there is no limit.
	Bandwidth int
}

func (c Config) complete() (Config, error) {
	err := cmp.Or(
		setting.NotNegative("testkit: Config.Runs", c.Runs), setting.NotNegative("testkit: Config.MaxSteps", c.MaxSteps),
		setting.NotNegative("testkit: Config.TimeSlip", c.TimeSlip), setting.NotNegative("testkit: Config.Patience", c.Patience), c.Network.check(),
	)
	if c.Strategy < Mixed || c.Strategy > InOrder {
		err = fmt.Errorf("testkit: Config.Strategy %d is not a Strategy", c.Strategy)
	}
	if c.Strategy == Exhaustive && c.Bubble {
		err = errors.New("testkit: the strategy Exhaustive cannot walk the orders of goroutines, which Config.Bubble brings")
	}
	if c.Strategy == Exhaustive {
		c.Runs = cmp.Or(c.Runs, 100_000)
	}
	c.Runs, c.MaxSteps, c.Patience = cmp.Or(c.Runs, 200), cmp.Or(c.MaxSteps, 100_000), cmp.Or(c.Patience, 10*time.Second)
	return c, err
}

func (n Network) check() error {
	return cmp.Or(
		delay("Network.Latency", n.Latency), delay("Network.Jitter", n.Jitter), setting.NotNegative("testkit: Network.Buffer", n.Buffer),
		setting.NotNegative("testkit: Network.Bandwidth", n.Bandwidth), chance("Refuse", n.Refuse), chance("Reset", n.Reset),
		chance("Loss", n.Loss), chance("Duplicate", n.Duplicate), chance("Reorder", n.Reorder),
	)
}

// delay keeps the network's arithmetic far from overflow.
func delay(name string, d time.Duration) error {
	if d > 24*time.Hour {
		return fmt.Errorf("testkit: %s %v is more than a day; Partition stops traffic for good", name, d)
	}
	return setting.NotNegative("testkit: "+name, d)
}

func chance(field string, p float64) error {
	if p >= 0 && p <= 1 {
		return nil
	}
	return fmt.Errorf("testkit: Network.%s %v is not a chance from 0 to 1", field, p)
}
