// Package tape records and replays the choices of a simulated run. A choice is a number below a bound, and zero is
// always the plainest: the usual order, no delay, no fault. So any list of numbers is a valid tape, and a shorter
// one with smaller numbers describes a simpler run.
package tape

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
)

// A Tape hands out choices and remembers them. It is not safe for concurrent use.
type Tape struct {
	script []int
	rng    *rand.Rand // nil when replaying
	values []int
	bounds []int
	sealed bool
}

// Replay returns a tape that gives values, each reduced to its bound, and then zeros.
func Replay(values []int) *Tape { return &Tape{script: values} }

// Random returns a tape that makes its choices up.
func Random(rng *rand.Rand) *Tape { return &Tape{rng: rng} }

// Draw returns a number below n. On a random tape, pick makes it. A choice among fewer than two is not recorded.
func (t *Tape) Draw(n int, pick func(*rand.Rand) int) int {
	if n < 2 || t.sealed {
		return 0
	}
	v := 0
	if t.rng != nil {
		v = pick(t.rng)
	} else if i := len(t.values); i < len(t.script) {
		v = t.script[i] % n
	}
	t.values, t.bounds = append(t.values, v), append(t.bounds, n)
	return v
}

// Uniform draws each number below n as often as any other.
func (t *Tape) Uniform(n int) int {
	return t.Draw(n, func(rng *rand.Rand) int { return rng.IntN(n) })
}

// Rare draws a number below n that is other than zero with probability p, and then often small.
func (t *Tape) Rare(n int, p float64) int {
	return t.Draw(n, func(rng *rand.Rand) int {
		switch {
		case rng.Float64() >= p:
			return 0
		case rng.IntN(4) == 0:
			return 1 + rng.IntN(min(n-1, 4))
		}
		return 1 + rng.IntN(n-1)
	})
}

// Chance is true with probability p. What is certain or impossible is not a choice.
func (t *Tape) Chance(p float64) bool { return p >= 1 || p > 0 && t.Rare(2, p) == 1 }

// Seal makes every further choice zero, and records no more.
func (t *Tape) Seal() { t.sealed = true }

// Values returns the choices so far, without the zeros at the end, which a replay supplies by itself.
func (t *Tape) Values() []int { return trim(t.values) }

// Next returns the choices that follow this tape's in a depth-first walk of all there are, or false after the last.
func (t *Tape) Next() ([]int, bool) {
	for i, v := range slices.Backward(t.values) {
		if v+1 < t.bounds[i] {
			return append(t.values[:i:i], v+1), true
		}
	}
	return nil, false
}

func trim(values []int) []int {
	for len(values) > 0 && values[len(values)-1] == 0 {
		values = values[:len(values)-1]
	}
	return values
}

// FromBytes reads any bytes as choices, most of them one byte each, so that a fuzzer's small change is a small one.
func FromBytes(data []byte) []int {
	var values []int
	for len(data) > 0 {
		v, n := binary.Uvarint(data[:min(len(data), binary.MaxVarintLen32)])
		if n <= 0 {
			v, n = uint64(data[0]), 1
		}
		values, data = append(values, int(v&math.MaxInt32)), data[n:]
	}
	return values
}

// Bytes returns what [FromBytes] reads as values.
func Bytes(values []int) (data []byte) {
	for _, v := range values {
		data = binary.AppendUvarint(data, uint64(v))
	}
	return data
}
