package loop

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/system"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// Config configures a [Loop]. The zero value is valid.
type Config struct {
	// Executor has the settings that a loop shares with a plain executor.
	Executor executor.Config

	// IORatio, from 1 to 100, is the percentage of a busy turn that goes to I/O. Tasks get the time that I/O took
	// × (100 − IORatio) / IORatio, but at least 100 µs and at most 2 ms. It defaults to 50.
	IORatio int

	// Backend forces a back end. If it is empty, the environment variable EDDY_BACKEND does. If that is empty too,
	// the loop takes the fastest that is safe to try, as [netpoll.Backend] describes.
	Backend netpoll.Backend

	// Select says how long a loop with nothing to do keeps polling before it sleeps. If it is nil, the loop adapts to
	// the load, as [executor.Config.Spin] describes.
	Select SelectStrategy

	// MaxHandshakes bounds the TLS handshakes that are computing or in a callback as a server, and as many again as a
	// client. Further ones wait their turn. One that waits for its peer takes no turn, but keeps a goroutine, so at
	// most 1,024 more than this have begun. When another needs the room, a handshake that was not dialed fails once its
	// peer has kept it waiting for 1 s in all. It defaults to 1,024.
	MaxHandshakes int

	// MaxBuffered bounds the bytes that the loop's connections hold together: unconsumed input, what views have read ahead,
	// and the copies of unsent output. A buffer counts as half the memory that it takes, if that is more.
	//
	// Past it, those that hold the most are aborted with [ErrBufferLimit], until a sixteenth of it is free. Of bytes
	// that a connection only refers to, from WriteShared, a [Broadcast] or SendFile, only the reference counts. If zero, there is no
	// limit.
	MaxBuffered int
}

// A Loop is an executor that serves channels too. It holds descriptors from the start, so shut it down even if it
// was never used.
type Loop struct {
	*executor.Executor
	reactor reactor
}

// New returns a loop. It has no goroutine until it is given work or a channel.
func New(cfg Config) (*Loop, error) {
	l := new(Loop)
	r := &l.reactor
	if err := cmp.Or(l.SetIORatio(cmp.Or(cfg.IORatio, 50)), r.handshakes.init(cfg.MaxHandshakes),
		setting.NotNegative("loop: Config.MaxBuffered", cfg.MaxBuffered)); err != nil {
		return nil, err
	}
	r.maxBuffered = int64(cfg.MaxBuffered)
	seams := seam.Of(&cfg.Executor)
	if host, ok := seams.Host.(transport.Provider); ok {
		r.network = host.Network()
	} else {
		poller, err := newPoller(cfg.Backend)
		if err != nil {
			return nil, err
		}
		r.poller, r.network = poller, system.Network()
	}
	seams.IO, seams.KeepPolling, seams.Shortcut.Loop = r, cfg.Select, l
	if r.poller != nil {
		seams.Waiter = r
	}
	var err error
	if l.Executor, err = executor.New(cfg.Executor); err != nil {
		return nil, errors.Join(err, r.closePoller())
	}
	r.init(l)
	return l, nil
}

// newPoller names, in its error, the setting that chose the back end.
func newPoller(backend netpoll.Backend) (*transport.Poller, error) {
	const variable = "EDDY_BACKEND"
	source := "Config.Backend"
	if env := strings.TrimSpace(os.Getenv(variable)); env != "" && strings.TrimSpace(string(backend)) == "" {
		source, backend = variable, netpoll.Backend(env)
	}
	poller, err := system.NewPoller(backend)
	if err != nil {
		return nil, fmt.Errorf("loop: %s: %w", source, err)
	}
	return poller, nil
}

// SetIORatio changes [Config.IORatio], from the next turn on.
func (l *Loop) SetIORatio(ratio int) error {
	if ratio < 1 || ratio > 100 {
		return fmt.Errorf("loop: IORatio %d is not from 1 to 100", ratio)
	}
	l.reactor.ioRatio.Store(int32(ratio))
	return nil
}

// RebuildPoller moves every registration to a new poller, and loses no byte, event or wake-up. If it fails, the old
// poller stays. A poller that fails, or keeps returning early with nothing, is rebuilt without being asked.
func (l *Loop) RebuildPoller() *promise.Future[struct{}] {
	r := &l.reactor
	if err := r.core.AddChannel(); err != nil {
		return promise.Rejected[struct{}](l, err)
	}
	p := promise.New[struct{}](l)
	l.Dispatch(func() {
		defer r.core.RemoveChannel()
		switch {
		case !p.SetUncancelable():
		case r.poller == nil:
			p.Resolve(struct{}{})
		default:
			p.Complete(struct{}{}, r.poller.Rebuild())
		}
	})
	return p.Future()
}
