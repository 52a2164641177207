package executor

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/core/site"
)

// This file is the lists of a dump.

// A page is what a dump says of one executor.
type page struct{ strings.Builder }

var lineEnds = strings.NewReplacer("\n", `\n`, "\r", `\r`)

// maxLine bounds the characters of a line.
const maxLine = 1000

func (p *page) add(title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(p, "  %s:\n", title)
	}
	for _, line := range lines {
		fmt.Fprintf(p, "    %.*s\n", maxLine, lineEnds.Replace(line))
	}
}

// quote is for a name or a key, which a peer may have chosen.
func quote(name string) string { return fmt.Sprintf("%.200q", name) }

// maxSampled bounds the things of one kind that a dump looks at closely.
const maxSampled = 20_000

// sampled yields one in every stride of all, of which there are n, and sets stride.
func sampled[T any](all iter.Seq[T], n int, stride *int) iter.Seq[T] {
	*stride = (n-1)/maxSampled + 1
	return func(yield func(T) bool) {
		i := 0
		for v := range all {
			if i%*stride == 0 && !yield(v) {
				return
			}
			i++
		}
	}
}

// ages counts a sample of things by a key, and keeps the greatest age of each.
type ages[K comparable] struct {
	stride int
	groups map[K]ageGroup
}

type ageGroup struct {
	count  int
	oldest time.Duration
}

func (a *ages[K]) add(key K, age time.Duration) { a.merge(key, ageGroup{1, age}) }

func (a *ages[K]) merge(key K, more ageGroup) {
	if a.groups == nil {
		a.groups = map[K]ageGroup{}
	}
	g := a.groups[key]
	a.groups[key] = ageGroup{g.count + more.count, max(g.oldest, more.oldest)}
}

// lines puts the oldest first.
func (a *ages[K]) lines(name func(K) string) []string {
	var named ages[string]
	for key, g := range a.groups {
		named.merge(name(key), g)
	}
	lines := slices.SortedFunc(maps.Keys(named.groups), func(x, y string) int {
		return cmp.Or(cmp.Compare(named.groups[y].oldest, named.groups[x].oldest), strings.Compare(x, y))
	})
	about := ""
	if a.stride > 1 {
		about = "about "
	}
	for i, what := range lines {
		g := named.groups[what]
		lines[i] = fmt.Sprintf("%s%d × %s, for up to %v", about, g.count*a.stride, what, g.oldest.Round(time.Millisecond))
	}
	return bound(lines)
}

// A stackOfWait is where a routine waits.
type stackOfWait [48]uintptr

// addWaits has each routine tell where it is, which spares every wait a walk of its stack.
func (p *page) addWaits(routines []*routine, now time.Duration) {
	var waits ages[stackOfWait]
	sample := slices.Collect(sampled(slices.Values(routines), len(routines), &waits.stride))
	if started := slices.DeleteFunc(slices.Clone(routines), func(r *routine) bool { return r.stack == nil }); waits.stride > 1 && len(started) > 0 {
		oldest := slices.MinFunc(started, func(a, b *routine) int { return cmp.Compare(a.stack.waitingSince, b.stack.waitingSince) })
		if !slices.Contains(sample, oldest) {
			sample[0] = oldest
		}
	}
	for _, r := range sample {
		if r.stack != nil { // or it has yet to start
			var stack stackOfWait
			r.e.routines.probe = &stack
			r.stack.Resume()
			r.e.routines.probe = nil
			waits.add(stack, max(now-r.stack.waitingSince, 0))
		}
	}
	p.add("routines", waits.lines(func(stack stackOfWait) string {
		return cmp.Or(site.CallsAt(slices.DeleteFunc(stack[:], func(pc uintptr) bool { return pc == 0 })).String(), "eddy's own")
	}))
}

// answerProbes runs in a routine that has been resumed, and returns once that is for real.
func (r *routine) answerProbes() {
	for r.e.routines.probe != nil {
		runtime.Callers(2, r.e.routines.probe[:])
		r.stack.Suspend()
	}
}

// A backlogged is an actor, as the routine that has it to itself knows it.
type backlogged interface {
	// backlog returns the messages that wait, and when the actor was last free.
	backlog() (messages int, since time.Duration)
	name() string
}

// addMailboxes lists the deepest, and then the oldest of the rest.
func (p *page) addMailboxes(routines []*routine, now time.Duration) {
	type box struct {
		actor    backlogged
		messages int
		since    time.Duration
	}
	var boxes []box
	for _, r := range routines {
		if r.serves == nil {
			continue
		}
		if messages, since := r.serves.backlog(); messages > 0 {
			boxes = append(boxes, box{r.serves, messages, since})
		}
	}
	slices.SortFunc(boxes, func(a, b box) int { return b.messages - a.messages })
	slices.SortFunc(boxes[min(maxNamed/2, len(boxes)):], func(a, b box) int { return cmp.Compare(a.since, b.since) })
	var lines []string
	for _, b := range boxes[:min(maxNamed, len(boxes))] {
		lines = append(lines, fmt.Sprintf("%d messages wait for actor %s, which has been busy for %v",
			b.messages, quote(b.actor.name()), max(now-b.since, 0).Round(time.Millisecond)))
	}
	if more := len(boxes) - maxNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more lines", more))
	}
	p.add("mailboxes", lines)
}

// linesOf describes the semaphores and mutexes for which routines wait.
func linesOf(routines []*routine) []string {
	seen, counts := map[*Semaphore]bool{}, map[string]int{}
	for _, r := range routines {
		if s := r.stack.waitsIn; s != nil && !seen[s] {
			seen[s] = true
			counts[s.status()]++
		}
	}
	return mostFrequent(counts)
}
