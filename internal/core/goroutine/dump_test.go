package goroutine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// restFor makes the account say that the next dump may begin in d.
func restFor(d time.Duration) {
	dumps.mu.Lock()
	defer dumps.mu.Unlock()
	dumps.restFrom, dumps.restUntil = time.Now(), time.Now().Add(d)
}

func TestRequestsWaitOutTheRestAndThenShareOneDump(t *testing.T) {
	restFor(time.Hour)
	first, second, withdrawn := &Request{Number: Number()}, &Request{Number: Number()}, &Request{Number: Number()}
	for _, r := range []*Request{first, second, withdrawn} {
		trace, wait := r.Poll()
		assert.Nil(t, trace)
		assert.Positive(t, wait)
	}
	withdrawn.Withdraw()
	restFor(0)
	trace, _ := first.Poll()
	assert.Contains(t, string(trace), t.Name())

	restFor(time.Hour)
	defer restFor(0)
	for r, want := range map[*Request][]byte{second: trace, withdrawn: nil} {
		got, wait := r.Poll()
		assert.Equal(t, want, got)
		assert.Zero(t, wait)
	}
}

func TestABubbleNeitherWaitsForARestNorEndsOne(t *testing.T) {
	restFor(time.Hour)
	defer restFor(0)
	synctest.Test(t, func(t *testing.T) {
		trace, wait := (&Request{Number: Number()}).Poll()
		assert.NotEmpty(t, trace)
		assert.Zero(t, wait)
	})
	_, wait := (&Request{Number: Number()}).Poll()
	assert.Positive(t, wait)
}
