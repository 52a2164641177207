package trap_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/core/trap"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fault struct {
	Value any
	Stack []byte
	Actor string
}

func explode() { panic("boom") }

// nested runs fn in a Pass inside a Run. It returns what they caught, innermost first, and which of them returned.
func nested(fn func()) (caught []*fault, returned []string) {
	catch := func(f *fault) { caught = append(caught, f) }
	var wg sync.WaitGroup
	wg.Go(func() {
		trap.Run(func() {
			trap.Pass(fn, catch)
			returned = append(returned, "Pass")
		}, catch)
		returned = append(returned, "Run")
	})
	wg.Wait()
	return caught, returned
}

func TestNothingIsCaughtFromAFunctionThatReturns(t *testing.T) {
	caught, returned := nested(func() {})
	assert.Empty(t, caught)
	assert.Equal(t, []string{"Pass", "Run"}, returned)
}

// Guarantee E5.
func TestAPanicGoesThroughPassAndEndsAtRun(t *testing.T) {
	caught, returned := nested(explode)
	require.Len(t, caught, 2)
	assert.Same(t, caught[0], caught[1])
	assert.Equal(t, "boom", caught[0].Value)
	assert.Contains(t, string(caught[0].Stack), "trap_test.explode")
	assert.Equal(t, []string{"Run"}, returned)
}

// Guarantee E5.
func TestGoexitIsSeenByBothAndStoppedByNeither(t *testing.T) {
	caught, returned := nested(runtime.Goexit)
	require.Len(t, caught, 2)
	for _, f := range caught {
		assert.Nil(t, f.Value)
		assert.Contains(t, string(f.Stack), "runtime.Goexit")
	}
	assert.Empty(t, returned)
}

func TestAPanicWithNilIsNotTakenForGoexit(t *testing.T) {
	caught, _ := nested(func() { panic(error(nil)) })
	require.Len(t, caught, 2)
	assert.IsType(t, &runtime.PanicNilError{}, caught[1].Value)

	caught, _ = nested(func() { panic((*fault)(nil)) })
	require.Len(t, caught, 2)
	assert.Equal(t, (*fault)(nil), caught[1].Value)
}

func TestAFunctionThatReturnsCostsNoAllocation(t *testing.T) {
	calls := 0
	assert.Zero(t, testing.AllocsPerRun(100, func() { trap.Pass(func() { calls++ }, func(*fault) {}) }))
	assert.Positive(t, calls)
}
