package main

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/anishathalye/porcupine"
)

// A history is what clients have seen of one key, to which no value is put twice.
type history struct {
	clock      int64
	puts, gets []porcupine.Operation
	seen       map[string]bool
}

var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		if r, _ := input.(request); r.Put {
			return true, r.Value
		}
		return output == state, state
	},
}

// record calls do, and notes when that began and ended.
func (h *history) record(r request, do func() (string, error)) (string, error) {
	h.clock++
	op := porcupine.Operation{Input: r, Call: h.clock, Return: math.MaxInt64} // a put that fails may yet take effect
	i := len(h.puts)
	if r.Put {
		h.puts = append(h.puts, op)
	}
	value, err := do()
	switch h.clock++; {
	case err != nil:
	case r.Put:
		h.puts[i].Return = h.clock
	default:
		op.Output, op.Return, h.seen[value] = value, h.clock, true
		h.gets = append(h.gets, op)
	}
	return value, err
}

// check returns an error for the first get that no order of the operations explains.
func (h *history) check() error {
	// A put that failed and was never seen can come after all else. To leave those out keeps the search short.
	puts := slices.DeleteFunc(slices.Clone(h.puts), func(op porcupine.Operation) bool {
		r, _ := op.Input.(request)
		return op.Return == math.MaxInt64 && !h.seen[r.Value]
	})
	wrong := func(last int) bool { return !porcupine.CheckOperations(register, slices.Concat(puts, h.gets[:last+1])) }
	if !wrong(len(h.gets) - 1) {
		return nil
	}
	op := h.gets[sort.Search(len(h.gets), wrong)]
	r, _ := op.Input.(request)
	return fmt.Errorf("not linearizable: get %s returned %q", r.ID, op.Output)
}
