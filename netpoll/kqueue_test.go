//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const bothWays = Readable | Writable

type readiness = map[FD]Events

func addScripted(t *testing.T, p *Poller[FD], fd FD, interest Events) Token {
	t.Helper()
	token, err := p.Add(fd, interest, fd)
	require.NoError(t, err)
	return token
}

// pollScripted returns what one look finds, in which no descriptor may come twice.
func pollScripted(t *testing.T, p *Poller[FD]) readiness {
	t.Helper()
	_, err := p.Poll()
	require.NoError(t, err)
	found := readiness{}
	for fd, ready, ok := p.Next(); ok; fd, ready, ok = p.Next() {
		require.NotContains(t, found, fd)
		found[fd] = ready
	}
	return found
}

func TestKqueueMergesADescriptorsFiltersIntoOneEvent(t *testing.T) {
	p, k := scriptedPoller(t)
	first := addScripted(t, p, 0, Readable) // 0 is the user event's number too
	addScripted(t, p, 5, bothWays)
	require.NoError(t, p.Set(first, bothWays)) // so its notes are not next to each other
	k.ready(0, bothWays)
	k.ready(5, Writable)
	for range 2 { // level-triggered
		assert.Equal(t, readiness{0: bothWays, 5: Writable}, pollScripted(t, p))
	}
}

// Guarantee C7.
func TestKqueueReportsEOFOnlyWhileItIsWanted(t *testing.T) {
	p, k := scriptedPoller(t)
	token := addScripted(t, p, 5, 0)
	k.eof(5, readFilter)
	for interest, want := range map[Events]readiness{0: {}, Readable: {5: Readable}, bothWays: {5: bothWays}} {
		require.NoError(t, p.Set(token, interest))
		assert.Equal(t, want, pollScripted(t, p), "wanting %v", interest)
	}
}

func TestKqueueDoesNotTakeTheEndOfOutputForInput(t *testing.T) {
	p, k := scriptedPoller(t)
	addScripted(t, p, 5, bothWays)
	k.eof(5, writeFilter) // as after this end's own CloseWrite
	assert.Equal(t, readiness{5: Writable}, pollScripted(t, p))
}

func TestKqueueChangesNothingWhenTheKernelRefusesAFilter(t *testing.T) {
	p, k := scriptedPoller(t)
	k.refusals[noteKey{5, writeFilter}] = unix.ENOMEM
	_, err := p.Add(5, bothWays, 5)
	assert.ErrorIs(t, err, unix.ENOMEM)
	assert.ErrorContains(t, err, "kevent")
	assert.Zero(t, k.watched(5))
	assert.Zero(t, p.Len())

	token := addScripted(t, p, 5, Readable)
	assert.ErrorIs(t, p.Set(token, Writable), unix.ENOMEM)
	k.ready(5, bothWays)
	assert.Equal(t, readiness{5: Readable}, pollScripted(t, p))
}

func TestKqueueRefusesWhatEpollDoes(t *testing.T) {
	p, k := scriptedPoller(t)
	addScripted(t, p, 5, Readable)
	k.unwatched[6] = unix.EPERM
	for fd, want := range map[FD]error{5: unix.EEXIST, 6: unix.EPERM} {
		_, err := p.Add(fd, Writable, fd)
		assert.ErrorIs(t, err, want)
		assert.Zero(t, k.watched(fd)&Writable)
	}
}

func TestKqueueReportsAPipeWithNoReaderThatTheKernelRefuses(t *testing.T) {
	p, k := scriptedPoller(t)
	k.refusals[noteKey{5, writeFilter}] = unix.EPIPE
	token := addScripted(t, p, 5, Writable)
	addScripted(t, p, 6, Readable)
	k.ready(6, Readable)
	assert.Equal(t, readiness{5: Writable, 6: Readable}, pollScripted(t, p))
	require.NoError(t, p.Rebuild())
	assert.Equal(t, readiness{5: Writable, 6: Readable}, pollScripted(t, p))

	require.NoError(t, p.Remove(token))
	clear(k.refusals)
	addScripted(t, p, 5, Writable) // another descriptor with that number
	assert.Equal(t, readiness{6: Readable}, pollScripted(t, p))
}

// Guarantee C8.
func TestKqueueGivesNoEventToTheNextDescriptorWithTheSameNumber(t *testing.T) {
	p, k := scriptedPoller(t)
	token := addScripted(t, p, 5, Readable)
	k.ready(5, Readable)
	k.collected = func() {
		require.NoError(t, p.Remove(token))
		k.ready(5, 0)
		addScripted(t, p, 5, Readable)
	}
	assert.Empty(t, pollScripted(t, p))
	k.ready(5, Readable)
	assert.Equal(t, readiness{5: Readable}, pollScripted(t, p))
}

// Guarantee C8.
func TestKqueueDropsTheEventOfADescriptorThatWasRemovedMeanwhile(t *testing.T) {
	p, k := scriptedPoller(t)
	token := addScripted(t, p, 5, bothWays)
	k.ready(5, bothWays)
	k.collected = func() { require.NoError(t, p.Remove(token)) }
	assert.Empty(t, pollScripted(t, p))
	assert.Zero(t, k.watched(5))
}

// Guarantee E6.
func TestKqueueGetsRoundToMoreDescriptorsThanOneLookHolds(t *testing.T) {
	p, k := scriptedPoller(t)
	want, found := readiness{}, readiness{}
	for fd := range FD(maxEvents + 1) {
		addScripted(t, p, fd, bothWays)
		k.ready(fd, bothWays)
		want[fd] = bothWays
	}
	for range 3 {
		for fd, ready := range pollScripted(t, p) {
			found[fd] |= ready
		}
	}
	assert.Equal(t, want, found)
}

// Guarantee C12.
func TestKqueueStaysWhenItsRebuildFails(t *testing.T) {
	for _, refused := range []noteKey{{0, userFilter}, {5, readFilter}} {
		p, k := scriptedPoller(t)
		addScripted(t, p, 5, Readable)
		k.refusals[refused] = unix.ENOMEM
		assert.ErrorIs(t, p.Rebuild(), unix.ENOMEM)
		k.ready(5, Readable)
		assert.Equal(t, readiness{5: Readable}, pollScripted(t, p))
	}
}

// Guarantees C8, C12.
func TestKqueueAgreesWithAModelThroughSignalsAndRebuilds(t *testing.T) {
	for seed := range uint64(20) {
		p, k := scriptedPoller(t)
		k.interrupt = seed%2 == 1
		rng := rand.New(rand.NewPCG(seed, 0))
		tokens, interest, ready := map[FD]Token{}, readiness{}, readiness{}
		for step := range 200 {
			fd, events := FD(rng.IntN(6)), Events(rng.IntN(4))
			token, registered := tokens[fd]
			switch op := rng.IntN(10); {
			case op == 0:
				require.NoError(t, p.Rebuild())
			case op < 4:
				k.ready(fd, events)
				ready[fd] = events
			case !registered:
				tokens[fd], interest[fd] = addScripted(t, p, fd, events), events
			case op < 8:
				require.NoError(t, p.Set(token, events))
				interest[fd] = events
			default:
				require.NoError(t, p.Remove(token))
				delete(tokens, fd)
				delete(interest, fd)
			}
			want := readiness{}
			for fd, events := range interest {
				if events&ready[fd] != 0 {
					want[fd] = events & ready[fd]
				}
			}
			require.Equal(t, interest[fd], k.watched(fd), "seed %d, step %d", seed, step)
			require.Equal(t, want, pollScripted(t, p), "seed %d, step %d", seed, step)
		}
	}
}
