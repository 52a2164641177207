package group

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// A Member is what a group is made of: an executor, an event loop, or a type of your own that embeds one.
// The group shuts down the member's executor directly, so give such a type its clean-up with OnStop.
type Member interface {
	executor.Service
	promise.Executor
}

// A Group is a fixed set of members that acts as one [executor.Service].
//
// A member that is shut down by itself gets no more of the group's work, from the moment that its shutdown begins, for
// as long as another member is still serving. Once the group's own shutdown has begun, none is passed over.
type Group[M Member] struct {
	roster    //nolint:unused // seam.MembersOf finds it
	members   []M
	executors []*executor.Executor // of the members
	distinct  []int                // the first index of each executor, since one may be given several times
	choose    func() int
	shutdown  shutdown
	listens   atomic.Uint32 // servers that have listened on one of the members
}

// roster is how a directory of actors finds the executors.
type roster = seam.Members[*executor.Executor] //nolint:unused // seam.MembersOf finds it

// New returns a group of n members, made by newMember in order. If n is zero, the size is the environment variable
// EDDY_LOOPS if that is set, and otherwise GOMAXPROCS.
//
// If newMember fails, the members before it are shut down and awaited, and New returns the cause. On an executor's
// goroutine it cannot wait, so their shutdown is only begun.
//
// newMember may return one executor several times. It then has that many places, and as many shares of the work, but
// counts once in Stats and in the shutdown's report. It may also return a member of another group. That executor then
// works for both and counts in both, the new group becomes its Parent, and it stops when either group shuts down, or
// when this call fails.
func New[M Member](n int, newMember func(i int) (M, error), opts ...Option) (*Group[M], error) {
	if newMember == nil {
		return nil, errors.New("group: newMember is nil")
	}
	n, err := size(n)
	if err != nil {
		return nil, err
	}
	chooser, err := chooserOf(opts)
	if err != nil {
		return nil, err
	}

	g := new(Group[M])
	defer func() {
		if g.choose == nil { // newMember or the chooser failed, or panicked
			g.rollBack()
		}
	}()
	for i := range n {
		m, err := newMember(i)
		if err != nil {
			return nil, fmt.Errorf("group: member %d: %w", i, err)
		}
		e := executorOf(m)
		if e == nil {
			return nil, fmt.Errorf("group: member %d is nil", i)
		}
		g.members, g.executors = append(g.members, m), append(g.executors, e)
	}
	g.choose = chooser(n, g.load)
	if g.choose == nil {
		return nil, errors.New("group: the chooser returned a nil function")
	}
	g.distinct = firstPlaces(g.executors)
	*seam.MembersOf[*executor.Executor](g) = g.executors
	g.watchMembers()
	g.adopt(g)
	return g, nil
}

// adopt makes parent, which is g or embeds it, every member's Parent.
func (g *Group[M]) adopt(parent executor.Service) {
	for i, e := range g.executors {
		seam.Of(e).Core.SetParent(parent, g.members[i])
	}
}

// firstPlaces returns the indexes of the executors that do not come earlier too.
func firstPlaces(executors []*executor.Executor) (indexes []int) {
	seen := make(map[*executor.Executor]bool, len(executors))
	for i, e := range executors {
		if !seen[e] {
			seen[e], indexes = true, append(indexes, i)
		}
	}
	return indexes
}

// executorOf returns m's executor, or nil if m is a nil of any kind.
func executorOf(m Member) *executor.Executor {
	if v := reflect.ValueOf(m); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil
	}
	return m.NextExecutor()
}

// NewExecutors returns a group of n executors, as [New] does. Each has cfg, with its index added to the name.
func NewExecutors(n int, cfg executor.Config, opts ...Option) (*Group[*executor.Executor], error) {
	return New(n, func(i int) (*executor.Executor, error) { return executor.New(numbered(cfg, i)) }, opts...)
}

func numbered(cfg executor.Config, i int) executor.Config {
	cfg.Name = fmt.Sprintf("%s-%d", cmp.Or(cfg.Name, "eddy"), i)
	return cfg
}

func size(n int) (int, error) {
	switch env := strings.TrimSpace(os.Getenv("EDDY_LOOPS")); {
	case n < 0:
		return 0, fmt.Errorf("group: size %d is negative", n)
	case n > 0:
		return n, nil
	case env == "":
		return runtime.GOMAXPROCS(0), nil
	default:
		n, err := strconv.Atoi(env)
		if err != nil || n <= 0 {
			return 0, fmt.Errorf("group: EDDY_LOOPS is %q, not a positive whole number", env)
		}
		return n, nil
	}
}

// Len returns the number of members.
func (g *Group[M]) Len() int { return len(g.members) }

// At returns member i. Like a slice, it panics unless 0 ≤ i < Len.
func (g *Group[M]) At(i int) M { return g.members[i] }

// All yields the members in order, with their indexes.
func (g *Group[M]) All() iter.Seq2[int, M] { return slices.All(g.members) }

// Now returns the members' time.
func (g *Group[M]) Now() time.Time { return g.members[0].Now() }
