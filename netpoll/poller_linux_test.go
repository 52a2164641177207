//go:build !eddy_portable

package netpoll

import (
	"errors"
	"fmt"
	"math"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

type reported = map[string]Events

func TestABackEndIsNamedInAnyCaseOrRefused(t *testing.T) {
	assert.Equal(t, Epoll, pollerOn(t, " EPoll\n").Backend())
	assert.Contains(t, []Backend{Epoll, IOUring}, pollerOn(t, "").Backend())
	err := errorOf(New[string](Kqueue))
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, `"kqueue"`)
}

func TestADescriptorIsReportedForAsLongAsItIsReadyAndWanted(t *testing.T) {
	onLinuxBackends(t, func(t *testing.T, p *Poller[string]) {
		fd := readable(t)
		token := added(t, p, fd, Readable, "a")
		assert.ErrorIs(t, errorOf(p.Add(fd, Readable, "again")), unix.EEXIST)
		assert.Equal(t, 1, p.Len())
		for _, interest := range []Events{Readable, Readable, Writable, 0, Readable | Writable} {
			require.NoError(t, p.Set(token, interest))
			assert.Equal(t, interest, reports(t, p, 0)["a"], interest.String())
		}
		require.NoError(t, errorOf(fd.Receive(make([]byte, 1))))
		assert.Equal(t, reported{"a": Writable}, reports(t, p, -1))
	})
}

// Guarantee C7.
func TestAHangUpDoesNotWakeAPollerThatHasNoInterest(t *testing.T) {
	p := pollerOn(t, Epoll)
	a, b := loosePair(t)
	token := added(t, p, closeLater(t, a), 0, "a")
	require.NoError(t, b.Close())
	for range 2 * maxFruitless {
		require.Empty(t, reports(t, p, 0))
	}
	assert.Zero(t, p.Rebuilds())
	require.NoError(t, p.Set(token, Readable))
	assert.Equal(t, reported{"a": Readable}, reports(t, p, 0))
}

// Guarantee C8.
func TestAnEventThatWasFoundReachesNoSuccessorAndNobodyWhoLostInterest(t *testing.T) {
	p := pollerOn(t, Epoll)
	fd := readable(t)
	old, bored := added(t, p, fd, Readable, "old"), added(t, p, readable(t), Readable, "bored")
	for range 2 {
		found, err := p.Poll()
		require.True(t, found, err)
	}
	require.NoError(t, errors.Join(p.Remove(old), p.Set(bored, 0)))
	added(t, p, fd, Readable, "new")
	_, _, ok := p.Next()
	assert.False(t, ok)
	for _, dead := range []Token{old, {}} {
		assert.ErrorIs(t, p.Set(dead, Writable), net.ErrClosed)
		assert.ErrorIs(t, p.Remove(dead), net.ErrClosed)
	}
	assert.Equal(t, reported{"new": Readable}, reports(t, p, 0))
}

// Guarantee C8.
func TestASlotIsRetiredBeforeItsTokensWouldRepeat(t *testing.T) {
	p, fd := pollerOn(t, Epoll), readable(t)
	first := added(t, p, fd, Readable, "a")
	require.NoError(t, p.Remove(first))
	p.slots[first.slot].generation = math.MaxUint32 - 1
	require.NoError(t, p.Remove(added(t, p, fd, Readable, "a")))
	assert.NotEqual(t, first, added(t, p, fd, Readable, "a"))
}

// Guarantee E6.
func TestMoreReadyDescriptorsThanOneLookHoldsTakeTurns(t *testing.T) {
	p, seen := pollerOn(t, Epoll), reported{}
	for i := range maxEvents + 10 {
		added(t, p, readable(t), Readable, fmt.Sprint(i))
	}
	for range 2 {
		for name, ready := range reports(t, p, 0) {
			seen[name] = ready
		}
	}
	assert.Len(t, seen, maxEvents+10)
}

func TestWaitEndsAtItsTimeoutAnEventOrAWake(t *testing.T) {
	onLinuxBackends(t, func(t *testing.T, p *Poller[string]) {
		const timeout = 5 * time.Millisecond
		waits := 0
		for start := time.Now(); time.Since(start) < 4*timeout; waits++ {
			assert.Empty(t, reports(t, p, timeout))
		}
		assert.LessOrEqual(t, waits, 8, "it did not sleep")

		p.Wake()
		assert.Empty(t, reports(t, p, -1))
		time.AfterFunc(timeout, p.Wake)
		assert.Empty(t, reports(t, p, math.MaxInt64))

		a, b := streamPair(t)
		added(t, p, a, Readable, "a")
		sent := make(chan error)
		time.AfterFunc(timeout, func() { sent <- errorOf(b.Send([]byte("x"))) })
		for len(reports(t, p, -1)) == 0 {
			continue
		}
		assert.NoError(t, <-sent)
	})
}

// Guarantee C12. A lost wake-up hangs the test.
func TestNoWakeUpIsLostToAWaitThatIsBeginningOrToARebuild(t *testing.T) {
	p := pollerOn(t, Epoll)
	work, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		for range 1000 {
			work <- struct{}{}
			p.Wake()
			<-done
		}
	}()
	for i := range 1000 {
		if i%50 == 0 {
			require.NoError(t, p.Rebuild())
		}
		for len(work) == 0 {
			require.Empty(t, reports(t, p, -1))
		}
		done <- <-work
	}
	assert.EqualValues(t, 20, p.Rebuilds())
}

// Guarantee C12.
func TestARebuildKeepsTokensInterestsAndFoundEventsOrElseChangesNothing(t *testing.T) {
	onLinuxBackends(t, func(t *testing.T, p *Poller[string]) {
		added(t, p, readable(t), Readable, "a")
		quiet := added(t, p, readable(t), 0, "quiet")
		require.NoError(t, p.Remove(added(t, p, readable(t), Readable, "gone")))
		require.NoError(t, errorOf(p.Poll()))
		require.NoError(t, p.Rebuild())
		name, _, _ := p.Next()
		assert.Equal(t, "a", name)
		assert.Equal(t, reported{"a": Readable}, reports(t, p, 0))

		p.newSelector = func() (selector, error) {
			s, err := newEpoll()
			return full{s}, err
		}
		assert.ErrorIs(t, p.Rebuild(), unix.ENOSPC)
		require.NoError(t, p.Set(quiet, Writable))
		assert.Equal(t, reported{"a": Readable, "quiet": Writable}, reports(t, p, 0))
		assert.EqualValues(t, 1, p.Rebuilds())
	})
}

type (
	full      struct{ selector }
	sleepless struct {
		selector
		err error
	}
)

func (full) add(FD, Token, Events) error                      { return unix.ENOSPC }
func (s sleepless) sleep([]event, time.Duration) (int, error) { return 0, s.err }

// Guarantee C12.
func TestAKernelObjectThatCannotSleepIsReplaced(t *testing.T) {
	p := pollerOn(t, Epoll)
	p.selector = sleepless{p.selector, nil}
	for range maxFruitless - 1 {
		reports(t, p, time.Hour)
	}
	p.Wake() // which explains an early return, and starts the count again
	for range maxFruitless {
		reports(t, p, time.Hour)
	}
	assert.Zero(t, p.Rebuilds())
	reports(t, p, time.Hour)
	assert.EqualValues(t, 1, p.Rebuilds())

	p.selector = sleepless{p.selector, unix.EBADF}
	reports(t, p, time.Hour)
	assert.EqualValues(t, 2, p.Rebuilds())

	p.selector, p.newSelector = sleepless{p.selector, unix.EBADF}, func() (selector, error) { return nil, unix.EMFILE }
	err := errorOf(p.Wait(time.Hour))
	assert.ErrorIs(t, err, unix.EBADF)
	assert.ErrorIs(t, err, unix.EMFILE)
}

func TestAClosedPollerRefusesEverythingAndLeavesItsDescriptorsOpen(t *testing.T) {
	onLinuxBackends(t, func(t *testing.T, p *Poller[string]) {
		fd := readable(t)
		token := added(t, p, fd, Readable, "a")
		require.NoError(t, p.Close())
		p.Wake()
		for _, err := range []error{errorOf(p.Add(fd, 0, "")), p.Set(token, 0), p.Remove(token), errorOf(p.Wait(-1)), p.Rebuild(), p.Close()} {
			assert.ErrorIs(t, err, net.ErrClosed)
		}
		assert.Zero(t, p.Len())
		assert.NoError(t, errorOf(fd.Receive(make([]byte, 1))))
	})
}
