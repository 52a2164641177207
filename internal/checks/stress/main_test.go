package stress

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/netpoll"
)

var (
	duration  = flag.Duration("stress", 2*time.Second, "how long to keep starting rounds")
	firstSeed = flag.Uint64("seed", 1, "the first round's seed; each further round has the next")
	backend   = flag.String("backend", "", "the only back end to use; by default each round picks one")
)

// patience is how long something that must happen may take on a machine that is overloaded.
const patience = 2 * time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Guarantees E1, E3, E5, P2, P3, T4, S4, C2, C4, C8, C12, C13, S8, R1, R2, R3, R4, R5, R6, R8, R10, R12, A7, A9, A11, A12, B1, B2.
func TestBooksBalanceAfterRandomWork(t *testing.T) {
	stress(t, func(*round) func() { return func() {} })
}

// stress plays rounds until the time is up, each between a call of disturb and a call of what that returns.
func stress(t *testing.T, disturb func(*round) (calm func())) {
	backends, total := backends(), tally{}
	play := func(seed uint64) {
		r := &round{t: t, seed: seed, backend: backends[seed%uint64(len(backends))], rng: rand.New(rand.NewPCG(seed, 0))}
		calm := disturb(r)
		r.play()
		calm()
		r.audit(total)
	}
	play(0) // Go's own poller takes its descriptors on first use
	before, seed := descriptors(), *firstSeed
	for end := time.Now().Add(*duration); !t.Failed() && (time.Now().Before(end) || owesRounds(seed-*firstSeed, total)); seed++ {
		play(seed)
		goleak.VerifyNone(t)
		assert.Equal(t, before, descriptors(), "descriptors")
		assert.Empty(t, namedThreads(), "threads")
		require.False(t, t.Failed(), "in the round with -seed %d", seed)
	}
	t.Logf("%d rounds: %v", seed-*firstSeed, total)
	for _, kind := range wantedWork {
		assert.Positive(t, total[kind], kind)
	}
}

// wantedWork are what a run must have had some of.
var wantedWork = []string{
	"tasks", "listeners", "timers", "connections", "bytes", "panics", "routines", "scopes", "receives", "holds", "quiet hooks", "echoed",
	"values", "actors", "items", "messages in finished rounds",
}

// owesRounds keeps a run going on a busy machine, where few shutdowns finish in their time.
func owesRounds(played uint64, total tally) bool {
	return played < 10 || played < 500 && slices.ContainsFunc(wantedWork, func(kind string) bool { return total[kind] == 0 })
}

func backends() (usable []netpoll.Backend) {
	if *backend != "" {
		return []netpoll.Backend{netpoll.Backend(*backend)}
	}
	for _, b := range []netpoll.Backend{netpoll.Epoll, netpoll.IOUring, netpoll.Kqueue} {
		if p, err := netpoll.New[int](b); err == nil && p.Close() == nil {
			usable = append(usable, b)
		}
	}
	if len(usable) == 0 {
		return []netpoll.Backend{""}
	}
	return usable
}

// descriptors counts those that are open, where the system lists them.
func descriptors() int {
	open, _ := filepath.Glob("/proc/self/fd/*")
	return len(open)
}

// namedThreads returns the threads that still bear a loop's name, where the system lists them.
func namedThreads() (names []string) {
	paths, _ := filepath.Glob("/proc/self/task/*/comm")
	for _, path := range paths {
		if name, _ := os.ReadFile(path); strings.HasPrefix(string(name), loopName) {
			names = append(names, fmt.Sprintf("%s: %s", path, name))
		}
	}
	return names
}
