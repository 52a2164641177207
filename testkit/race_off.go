//go:build !race

package testkit

const raceEnabled = false

func hush()            {}
func unhush()          {}
func racesSoFar() int  { return 0 }
func (*edge) release() {}
func (*edge) acquire() {}
