package executor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
)

// ActorConfig configures an [Actor]. The zero value is valid.
type ActorConfig struct {
	// MaxMailbox bounds the messages of Tell, Ask and AskAsync that wait to start. More are refused with
	// [ErrQueueFull]. If it is zero, there is no limit.
	MaxMailbox int

	// MaxRestarts is how many panics the actor survives. After each its timers are canceled, init makes fresh
	// state, and the queued messages go on. The panic after that stops it, so zero stops it at the first.
	// A panic in init counts too. A [runtime.Goexit] in the init of [NewActor] also fails the message that was waiting
	// for the state.
	//
	// Once init has failed 8 times in a row, it is tried once a turn, so that the executor's other work goes on.
	// The actor's messages wait meanwhile, in order, and still count toward MaxMailbox and MaxPending. From then on,
	// a failure after Stop, or after the executor's shutdown has begun, stops the actor whatever restarts are left.
	MaxRestarts int

	// Name identifies the actor in a [promise.PanicError] and in the log.
	Name string

	// RestartWindow makes only the restarts within this time count toward MaxRestarts, so that an actor that fails
	// now and then lives on. If it is zero, all of them count.
	RestartWindow time.Duration

	// RestartDelay is the wait before the first restart. Messages wait too, and other work goes on. The wait doubles
	// with each further restart, until the actor has run for RestartWindow. If it is zero, restarts come at once.
	//
	// Stop, or the start of a shutdown, cuts the wait short: if messages are waiting, init gets one last try.
	RestartDelay time.Duration

	// MaxRestartDelay caps those waits. It defaults to 30 s, or to RestartDelay if that is longer.
	MaxRestartDelay time.Duration
}

func (c ActorConfig) check() error {
	err := cmp.Or(
		setting.NotNegative("executor: ActorConfig.MaxMailbox", c.MaxMailbox),
		setting.NotNegative("executor: ActorConfig.MaxRestarts", c.MaxRestarts),
		setting.NotNegative("executor: ActorConfig.RestartWindow", c.RestartWindow),
		setting.NotNegative("executor: ActorConfig.RestartDelay", c.RestartDelay),
		setting.NotNegative("executor: ActorConfig.MaxRestartDelay", c.MaxRestartDelay),
	)
	if err == nil && c.longestDelay() < c.RestartDelay {
		return fmt.Errorf("executor: ActorConfig.MaxRestartDelay %v is shorter than RestartDelay %v", c.MaxRestartDelay, c.RestartDelay)
	}
	return err
}

func (c ActorConfig) longestDelay() time.Duration {
	return cmp.Or(c.MaxRestartDelay, max(30*time.Second, c.RestartDelay))
}
