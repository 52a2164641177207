package testkit

import (
	"cmp"
	"testing"

	"github.com/eddy/eddy/internal/sim/tape"
	"github.com/eddy/eddy/loop"
)

// maxSplits is about how many ways Feed cuts its input.
const maxSplits = 2048

// Feed gives input, and then the end of input, to a fresh handler, and returns what that wrote. It does so again for
// each way to cut the input into pieces, and fails the test, as [Explore] does, if the handler then writes something
// else, or closes where it did not. newHandler is given the loop that its handler will run on.
//
// Up to 12 bytes are cut every way there is. More are fed byte by byte, and cut in every way that has few enough cuts
// to stay within 2,048 runs. Above 2,048 bytes, the places to cut are spread evenly.
func Feed(t testing.TB, input string, cfg loop.ConnConfig, newHandler func(*loop.Loop) *loop.Handler) string {
	t.Helper()
	if newHandler == nil {
		t.Fatal("testkit: newHandler is nil")
	}
	env := readEnvironment(t)
	f := newFeeder(input, cfg, newHandler)
	x := newSearch(t, Config{Strategy: InOrder, WholeIO: true, Runs: 2 * maxSplits, Tape: env.tape}, f.body)
	x.everyTape = true
	x.replay(tape.InOrder(nil), false) // to learn what the whole input gives; if it fails, the search begins with it again
	x.test(env)
	return f.whole.output
}

type feeder struct {
	input      string
	cfg        loop.ConnConfig
	newHandler func(*loop.Loop) *loop.Handler
	grain      int // cuts fall on multiples of it
	grains     int
	maxCuts    int
	whole      *response
}

type response struct {
	output string
	closed bool // before the end of input was sent
}

func newFeeder(input string, cfg loop.ConnConfig, newHandler func(*loop.Loop) *loop.Handler) *feeder {
	f := &feeder{input: input, cfg: cfg, newHandler: newHandler, grain: 1 + max(len(input)-1, 0)/maxSplits}
	f.grains = (len(input) + f.grain - 1) / f.grain
	places := f.grains - 1
	for ways, total := 1, 1; f.maxCuts < places; f.maxCuts++ {
		ways = ways * (places - f.maxCuts) / (f.maxCuts + 1) // with exactly one cut more
		if total += ways; total > maxSplits {
			break
		}
	}
	return f
}

// cut draws the pieces. On the tape, zero is all the rest.
func (f *feeder) cut(s *Sim) (pieces []string) {
	finest := f.maxCuts < f.grains-1 && s.Choose(2) == 1
	for rest, left := f.input, f.grains; left > 0; {
		size := left
		if finest {
			size = 1
		} else if len(pieces) < f.maxCuts {
			size = cmp.Or(s.Choose(left), left)
		}
		n := min(size*f.grain, len(rest))
		pieces, rest, left = append(pieces, rest[:n]), rest[n:], left-size
	}
	return pieces
}

func (f *feeder) body(t testing.TB, s *Sim) {
	pieces := f.cut(s)
	t.Logf("fed as %.60q", pieces[:min(len(pieces), 20)])
	l := s.Loop(handlerHost)
	p := s.serve(l, f.newHandler(l), f.cfg)
	var got response
	for _, piece := range pieces {
		p.Send(piece)
		got.output += p.Receive()
	}
	got.closed = p.Err() != nil
	p.CloseWrite()
	got.output += p.Receive()
	switch want := cmp.Or(f.whole, &got); {
	case got.output != want.output:
		t.Errorf("the handler wrote %.300q, but given the input whole it wrote %.300q", got.output, want.output)
	case got.closed != want.closed:
		t.Errorf("whether the handler closed before the end of input is %v, but given the input whole it is %v", got.closed, want.closed)
	default:
		f.whole = want
	}
}
