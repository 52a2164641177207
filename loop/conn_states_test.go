package loop

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func actionName[S any](s step[S]) string {
	name := runtime.FuncForPC(reflect.ValueOf(s.action).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}

type edge[S, E comparable] struct {
	from  S
	event E
}

// walk visits every pair of state and event. It checks that each has an action, that the state changes along the
// edges of the diagram and nowhere else, that those reach every state, and that each event can occur somewhere.
func walk[S, E ~uint8](t *testing.T, lastState S, lastEvent E, next func(S, E) step[S], diagram map[edge[S, E]]S) {
	reached, possible := map[S]bool{0: true}, map[E]bool{}
	for s := range lastState + 1 {
		for e := range lastEvent + 1 {
			got := next(s, e)
			require.NotNil(t, got.action, "state %d lacks event %d", s, e)
			want, drawn := diagram[edge[S, E]{s, e}]
			if !drawn {
				want = s
			}
			assert.Equal(t, want, got.to, "state %d, event %d", s, e)
			if actionName(got) == "impossible" {
				assert.False(t, drawn, "state %d, event %d", s, e)
				assert.Panics(t, func() { got.action(nil, nil) })
				continue
			}
			if possible[e] = true; got.to != s && got.to <= lastState {
				reached[got.to] = true
			}
		}
	}
	assert.Len(t, reached, int(lastState)+1)
	assert.Len(t, possible, int(lastEvent)+1)
}

func TestEveryPairOfLifeFollowsItsDiagram(t *testing.T) {
	diagram := map[edge[lifeState, lifeEvent]]lifeState{
		{lifeOpening, lifeStartTLS}:        lifeHandshaking,
		{lifeOpening, lifeEstablished}:     lifeOpen,
		{lifeHandshaking, lifeEstablished}: lifeOpen,
		{lifeOpen, lifeStartTLS}:           lifeUpgrading,
		{lifeUpgrading, lifeEstablished}:   lifeOpen,
		{lifeOpen, lifeCloseRequested}:     lifeClosing,
		{lifeClosing, lifeOutputShut}:      lifeLingering,
	}
	for s := range lifeClosed {
		diagram[edge[lifeState, lifeEvent]{s, lifeReleased}] = lifeClosed
	}
	walk(t, lifeLingering, lifeReleased, lifeState.next, diagram)
}

func TestEveryPairOfInputFollowsItsDiagram(t *testing.T) {
	walk(t, inputDone, inputCaughtUp, inputState.next, map[edge[inputState, inputEvent]]inputState{
		{inputReading, inputEOF}:        inputEnded,
		{inputReading, inputError}:      inputBroken,
		{inputEnded, inputError}:        inputBroken,
		{inputEnded, inputCaughtUp}:     inputLastFrame,
		{inputLastFrame, inputCaughtUp}: inputDone,
	})
}

func TestEveryPairOfOutputFollowsItsDiagram(t *testing.T) {
	walk(t, outputFailed, outputError, outputState.next, map[edge[outputState, outputEvent]]outputState{
		{outputReady, outputWouldBlock}: outputBlocked,
		{outputBlocked, outputWritable}: outputReady,
		{outputReady, outputShutDown}:   outputShut,
		{outputBlocked, outputError}:    outputFailed,
		{outputShut, outputError}:       outputFailed,
		{outputReady, outputError}:      outputFailed,
	})
}

// Guarantees C2, S7.
func TestOnCloseFollowsOnOpenAndNoStateOutlastsADeadline(t *testing.T) {
	for s := range lifeClosed {
		for e := range lifeReleased + 1 {
			got := s.next(e)
			assert.Equal(t, s < lifeUpgrading && got.to == lifeOpen, actionName(got) == "callOnOpen", "state %d, event %d", s, e)
			assert.Equal(t, s >= lifeUpgrading && got.to == lifeClosed, actionName(got) == "callOnClose", "state %d, event %d", s, e)
			if e == lifeDeadlinePassed {
				assert.False(t, slices.Contains([]string{"nothing", "impossible"}, actionName(got)), "state %d, event %d", s, e)
			}
		}
	}
}

// Guarantees C19, S7.
func TestEveryPairOfUseFollowsItsDiagram(t *testing.T) {
	diagram := map[edge[useState, useEvent]]useState{
		{useUnwatched, useSeenIdle}:     useIdle,
		{useUnwatched, useSeenBusy}:     useBusy,
		{useIdle, useSeenBusy}:          useBusy,
		{useIdle, useDismissed}:         useAwaitingTasks,
		{useIdle, useUnwanted}:          useLeft,
		{useBusy, useSeenIdle}:          useIdle,
		{useBusy, useDismissed}:         useLeaving,
		{useBusy, useUnwanted}:          useLeaving,
		{useLeaving, useSeenIdle}:       useAwaitingTasks,
		{useAwaitingTasks, useSeenBusy}: useLeaving,
		{useAwaitingTasks, useTasksRan}: useLastLook,
		{useLastLook, useSeenBusy}:      useLeaving,
		{useLastLook, useSeenIdle}:      useLeft,
	}
	for s := range useLeft + 1 {
		diagram[edge[useState, useEvent]{s, useCloseRequested}] = useLeft
		diagram[edge[useState, useEvent]{s, useForgotten}] = useUnwatched
	}
	for s, action := range map[useState]string{
		useIdle: "closeAtOnce", useAwaitingTasks: "closeAtOnce", useLeft: "closeAtOnce", useBusy: "cutOff", useLeaving: "cutOff",
	} {
		diagram[edge[useState, useEvent]{s, useOutOfTime}] = useLeft
		assert.Equal(t, action, actionName(s.next(useOutOfTime)), "state %d", s)
	}
	walk(t, useLeft, useForgotten, useState.next, diagram)
}

func TestAnEventOffTheLoopIsCaught(t *testing.T) {
	l, err := New(Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, l.Shutdown(t.Context())) }()
	c := newConn(nowhere{}, nil, nil)
	c.loop.Store(l)
	assert.PanicsWithValue(t, "loop: a channel's state was used off its loop", func() { c.onOutput(&l.reactor, outputWritable) })
}
