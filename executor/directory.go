package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/promise"
)

// DirectoryConfig configures a [Directory]. Only Init is required.
type DirectoryConfig[S any] struct {
	// Init makes the state for a key, as when it loads that from a store. It is a routine, and the key's messages wait
	// for it. If it fails, that is logged and those messages fail with [ErrActorStopped] and its error. A later
	// message tries again.
	Init func(ctx context.Context, key string, self *Actor[S]) (*S, error)

	// OnStop is called once for each state that Init made, as when it saves that. It is a routine, and no other actor
	// has the key until it has returned. The cause is nil, or the panic of a message or a timer, which may have left
	// the state half changed. The error of OnStop is logged, and during a shutdown it fails [Executor.Terminated] too.
	OnStop func(ctx context.Context, key string, state *S, cause error) error

	// IdleTimeout stops an actor that has had no message for this long, or up to a quarter longer. Its timers do not
	// count as messages. If it is zero, idle actors stay.
	IdleTimeout time.Duration

	// InUse, if not nil, is asked before an idle actor is stopped. If it returns true, the actor stays for another
	// IdleTimeout.
	InUse func(state *S) bool

	// MaxLive bounds the actors that have a state, or are loading or saving one. The members of a group have equal
	// shares of it. When a key needs a place, the actor that has been unused for longest is stopped, and the key's
	// messages wait for that. If it is zero, there is no bound.
	//
	// It is exceeded only when all of a member's actors are waiting for keys that have no place, and only by those keys.
	MaxLive int

	// MaxMailbox bounds the messages that wait for one actor, as [ActorConfig.MaxMailbox] does.
	MaxMailbox int

	// Name comes before the key, with a slash, in a [promise.PanicError] and in the log.
	Name string
}

func (c *DirectoryConfig[S]) check(members int) error {
	switch {
	case c.Init == nil:
		return errors.New("executor: DirectoryConfig.Init is nil")
	case c.InUse != nil && c.IdleTimeout == 0:
		return errors.New("executor: DirectoryConfig.InUse is set, but IdleTimeout is not")
	case c.MaxLive > 0 && c.MaxLive < members:
		return fmt.Errorf("executor: DirectoryConfig.MaxLive %d is less than the group's %d members", c.MaxLive, members)
	}
	return cmp.Or(
		setting.NotNegative("executor: DirectoryConfig.IdleTimeout", c.IdleTimeout),
		setting.NotNegative("executor: DirectoryConfig.MaxLive", c.MaxLive),
		setting.NotNegative("executor: DirectoryConfig.MaxMailbox", c.MaxMailbox),
	)
}

// A Directory has an actor for each key that is in use, such as a device or an account. The first message for a key
// makes its actor, and the directory stops it again when it is idle, to make room, or for a shutdown. Any goroutine
// may send messages.
//
// There are never two actors for one key. A message that comes while one stops waits for the next, and messages run
// in the order sent. A panic fails that message alone: the state goes to OnStop, and the next message gets a new one.
//
// If there is an OnStop, a shutdown stops all the actors side by side, in the directory's turn, as [Executor.OnStop]
// describes. Later messages still run, and each actor then stops as soon as it can.
type Directory[S any] struct{ shards []*shard[S] }

// NewDirectory returns a directory whose actors live on s, which it lasts as long as. In a group, each lives on the
// member that owns its key, as the group's Index says.
func NewDirectory[S any](s Service, cfg DirectoryConfig[S]) (*Directory[S], error) {
	if s == nil {
		return nil, errNilService
	}
	executors := seam.MembersOf[*Executor](s)
	if executors == nil {
		executors = &[]*Executor{s.NextExecutor()}
	}
	n := len(*executors)
	if err := cfg.check(n); err != nil {
		return nil, err
	}
	d := new(Directory[S])
	var order uint64
	if cfg.OnStop != nil {
		order = (*executors)[0].seams.Order.Next()
	}
	for i, e := range *executors {
		d.shards = append(d.shards, newShard(e, &cfg, order, cfg.MaxLive/n+min(max(cfg.MaxLive%n-i, 0), 1)))
	}
	return d, nil
}

// A keyed is the address of a key.
type keyed[S any] struct {
	*shard[S]
	key string
}

func (d *Directory[S]) address(key string) keyed[S] {
	if len(d.shards) == 1 {
		return keyed[S]{d.shards[0], key}
	}
	return keyed[S]{d.shards[seam.OwnerOf(key, len(d.shards))], key}
}

// Tell is [Actor.Tell] to the actor of key. An accepted message runs unless Init fails.
func (d *Directory[S]) Tell(key string, msg func(*S)) error {
	if msg == nil {
		return errNilMsg
	}
	a, t, err := d.address(key).reserve(slotTicket)
	if err != nil {
		return err
	}
	return a.tell(msg, t)
}

var errNilDirectory = errors.New("executor: the directory is nil")

// AskKey is [Ask] to the actor of key.
func AskKey[S, T any](d *Directory[S], key string, msg func(*S) (T, error)) *promise.Future[T] {
	if d == nil {
		return promise.Rejected[T](nil, errNilDirectory)
	}
	return ask(d.address(key), msg)
}

// AskKeyAsync is [AskAsync] to the actor of key.
func AskKeyAsync[S, T any](ctx context.Context, d *Directory[S], key string, msg func(context.Context, *S) (T, error)) *promise.Future[T] {
	if d == nil {
		return promise.Rejected[T](nil, errNilDirectory)
	}
	return askAsync(ctx, d.address(key), msg)
}

// Len returns how many actors are live, as [DirectoryConfig.MaxLive] counts them.
func (d *Directory[S]) Len() (n int) {
	for _, s := range d.shards {
		n += int(s.live.Load())
	}
	return n
}
