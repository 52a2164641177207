package testkit

// A party is the peers that have acted in a call of [Sim.Together].
type party struct {
	sending []*Peer
	leaving []*Peer // that close once they have sent what they can
}

// Together makes peers act at the same moment. While fn runs, the Send, CloseWrite, Close and Reset of a [Peer] do not step
// the simulation. Then Together steps it until it is idle, so under [Explore] the other ends deal with them in any order.
//
// Without it, Sends overlap only in some runs, and the other calls in none.
func (s *Sim) Together(fn func()) {
	s.t.Helper()
	if peek(&s.party) != nil {
		fn()
		return
	}
	var all party
	func() {
		defer poke(&s.party, nil)
		poke(&s.party, &all)
		fn()
	}()
	if !s.behind(func() { s.disperse(&all) }) {
		s.disperse(&all)
	}
}

func (s *Sim) disperse(all *party) {
	s.t.Helper()
	for moved := true; moved; {
		s.RunUntilIdle()
		moved = false
		for _, p := range all.sending {
			moved = p.writeAll() || moved
		}
	}
	for _, p := range all.leaving {
		p.Close()
	}
}
