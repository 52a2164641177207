package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/promise"
)

// DirectoryConfig configures a [Directory]. Only Init is required.
type DirectoryConfig[S any] struct {
	// Init makes the state for a key, as when it loads that from a store. It is a routine, and the key's messages wait
	// for it. If it fails, that is logged, and the requests that wait fail with [ErrActorStopped] and its error. For each
	// Tell that waits it is tried again for a minute, and then the Tell is dropped.
	Init func(ctx context.Context, key string, self *Actor[S]) (*S, error)

	// Save stores a state. It is a routine that has the state to itself, and goes ahead of the messages that wait. It is called
	// within SaveEvery of a message or a timer, and again before the state is let go. That includes a state which a panic may
	// have left half changed, since it also has the changes before that; [WhyStopping] tells.
	//
	// A state is kept until it has been saved. A failure is logged and tried again, at intervals that grow from 100 ms to
	// 30 s or SaveEvery, and meanwhile the key goes on serving, unless it has panicked or was stopped. A shutdown keeps trying for seven
	// eighths of the time that it has left, and then fails with the key's name.
	Save func(ctx context.Context, key string, state *S) error

	// SaveEvery bounds what a crash can lose. It defaults to a minute. When many keys fall due together, some are saved sooner.
	SaveEvery time.Duration

	// OnStop is called when a state is let go, after Save, and is tried again as that is. It is a routine, and no other actor
	// has the key until it has succeeded. The cause is nil, or the panic of a message or a timer.
	OnStop func(ctx context.Context, key string, state *S, cause error) error

	// IdleTimeout stops an actor that has had no message for this long, or up to a quarter longer. Its timers and saves do
	// not count as messages. If it is zero, idle actors stay, unless there is a Save: then it defaults to 15 minutes, and a
	// negative one lets them stay.
	IdleTimeout time.Duration

	// InUse, if not nil, is asked before an actor is stopped. If it returns true, an idle actor stays for another
	// IdleTimeout, and one whose place is needed stays unless all the others are in use too.
	InUse func(state *S) bool

	// MaxLive bounds the actors that have a state, or are loading or saving one. The members of a group have equal
	// shares of it. When a key needs a place, the actor that has been unused for longest is stopped, and the key's
	// messages wait for that, also while saves fail. If it is zero, there is no bound.
	//
	// It is exceeded only when all of a member's actors are waiting for keys that have no place, and only by those keys.
	MaxLive int

	// MaxPending bounds the messages that wait to start, for all keys together. More are refused with [ErrQueueFull]. If it
	// is zero, there is no limit.
	MaxPending int

	// MaxMailbox bounds the messages that wait for one actor, as [ActorConfig.MaxMailbox] does.
	MaxMailbox int

	// Name comes before the key, with a slash, in a [promise.PanicError] and in the log.
	Name string
}

// complete checks c, and fills in its defaults.
func (c *DirectoryConfig[S]) complete(members int) error {
	if c.Save != nil {
		c.SaveEvery, c.IdleTimeout = cmp.Or(c.SaveEvery, time.Minute), max(cmp.Or(c.IdleTimeout, 15*time.Minute), 0)
	}
	switch {
	case c.Init == nil:
		return errors.New("executor: DirectoryConfig.Init is nil")
	case c.Save == nil && c.SaveEvery != 0:
		return errors.New("executor: DirectoryConfig.SaveEvery is set, but Save is nil")
	case c.InUse != nil && c.IdleTimeout == 0 && c.MaxLive == 0:
		return errors.New("executor: DirectoryConfig.InUse is set, but IdleTimeout is not, and nor is MaxLive")
	case c.MaxLive > 0 && c.MaxLive < members:
		return fmt.Errorf("executor: DirectoryConfig.MaxLive %d is less than the group's %d members", c.MaxLive, members)
	}
	return cmp.Or(
		setting.NotNegative("executor: DirectoryConfig.SaveEvery", c.SaveEvery),
		setting.NotNegative("executor: DirectoryConfig.IdleTimeout", c.IdleTimeout),
		setting.NotNegative("executor: DirectoryConfig.MaxLive", c.MaxLive),
		setting.NotNegative("executor: DirectoryConfig.MaxPending", c.MaxPending),
		setting.NotNegative("executor: DirectoryConfig.MaxMailbox", c.MaxMailbox),
	)
}

func (c *DirectoryConfig[S]) hasHooks() bool { return c.Save != nil || c.OnStop != nil }

// A Directory has an actor for each key that is in use, such as a device or an account. The first message for a key
// makes its actor, and the directory stops it again when it is idle, to make room, or for a shutdown. Any goroutine
// may send messages.
//
// There are never two actors for one key. A message that comes while one stops waits for the next, and messages run
// in the order sent. A panic fails that message alone: the state goes to Save and OnStop, and the next message gets a new one.
//
// If there is a Save or an OnStop, a shutdown stops all the actors side by side, in the directory's turn, as
// [Executor.OnStop] describes. So that there is time for that, a backlog that is left three quarters of the way to the timeout
// fails. Later messages still run, and their keys are stopped in a further turn. From the eighth turn that is not for work
// which has run past halfway, or the last quarter
// of the time, they are refused with [ErrShutdown].
type Directory[S any] struct{ shards []*shard[S] }

// NewDirectory returns a directory whose actors live on s, which it lasts as long as. In a group, each lives on the
// member that owns its key, as the group's Index says.
func NewDirectory[S any](s Service, cfg DirectoryConfig[S]) (*Directory[S], error) {
	executors, err := executorsOf(s)
	if err != nil {
		return nil, err
	}
	n := len(executors)
	if err := cfg.complete(n); err != nil {
		return nil, err
	}
	all := &shared[S]{DirectoryConfig: cfg}
	if cfg.hasHooks() {
		all.order = actorSeam{executors[0]}.nextOrder(false)
	}
	for i, e := range executors {
		all.shards = append(all.shards, newShard(e, all, cfg.MaxLive/n+min(max(cfg.MaxLive%n-i, 0), 1)))
	}
	return &Directory[S]{all.shards}, nil
}

// shared is what the shards of a directory have in common.
type shared[S any] struct {
	DirectoryConfig[S]
	shards  []*shard[S]
	order   uint64       // its turn in a shutdown, or zero
	pending atomic.Int64 // counted only under MaxPending
}

func (d *shared[S]) admit() error {
	for {
		n := d.pending.Load()
		if n >= int64(d.MaxPending) {
			return fmt.Errorf("%w: the directory has DirectoryConfig.MaxPending (%d) messages waiting", ErrQueueFull, n)
		}
		if d.pending.CompareAndSwap(n, n+1) {
			return nil
		}
	}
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

// Tell is [Actor.Tell] to the actor of key. An accepted message runs, or else is logged, and counted in [Stats.Dropped].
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

// TellAsync is [Directory.Tell] for a message that may wait, as that of [AskAsync] may. It never waits itself. It refuses a
// ctx that has ended, but once it has accepted msg, the end of ctx means nothing: msg gets only its values. An error from msg
// is logged.
func (d *Directory[S]) TellAsync(ctx context.Context, key string, msg func(context.Context, *S) error) error {
	return tellAsync(ctx, d.address(key), msg)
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
