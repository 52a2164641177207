package main

import (
	"errors"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// An office sells seats. Call its methods on e only.
type office struct {
	e        *executor.Executor
	patience time.Duration // how long a reservation lasts
	seats    map[string]*reservation
}

type reservation struct {
	name  string
	lapse *scheduled.Timer
}

func (o *office) reserve(name, seat string) error {
	if o.seats[seat] != nil {
		return errors.New("that seat is taken")
	}
	lapse, err := o.e.Schedule(o.patience, func() { delete(o.seats, seat) })
	if err != nil {
		return err
	}
	o.seats[seat] = &reservation{name, lapse}
	return nil
}
