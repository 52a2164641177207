package main

import (
	"context"
	"log"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A twin is what is known of one device.
type twin struct {
	Device   string
	Version  int
	Readings map[string]float64
	Silent   bool `json:",omitempty"` // it has sent nothing for the IdleTimeout
	Suspect  bool `json:",omitempty"` // an update has panicked, and may be half done
}

// A store keeps twins. Load gives an empty twin for a device that it does not know.
type store interface {
	Load(ctx context.Context, device string) (*twin, error)
	Save(ctx context.Context, t *twin) error
}

// keptIn says how twins are kept in db.
func keptIn(db store) executor.DirectoryConfig[twin] {
	return executor.DirectoryConfig[twin]{
		Name: "twin", SaveEvery: 10 * time.Second, IdleTimeout: time.Hour, MaxLive: 100_000, MaxPending: 100_000,
		Init: func(ctx context.Context, device string, _ *executor.Actor[twin]) (*twin, error) {
			return db.Load(ctx, device)
		},
		Save: func(ctx context.Context, _ string, t *twin) error {
			why := executor.WhyStopping(ctx)
			t.Silent, t.Suspect = why == executor.StoppedWhenIdle, t.Suspect || why == executor.StoppedByFailure
			return db.Save(ctx, t)
		},
	}
}

type service struct {
	twins   *executor.Directory[twin]
	updates atomic.Int64 // since the last report
}

// newService starts the service on s, and a shutdown of s ends it.
func newService(s executor.Service, cfg executor.DirectoryConfig[twin], report *log.Logger) (*service, error) {
	twins, err := executor.NewDirectory(s, cfg)
	if err != nil {
		return nil, err
	}
	svc := &service{twins: twins}
	nightly := scheduled.Daily(2*time.Hour+30*time.Minute, s.Now().Location())
	_, err = executor.Cron(context.Background(), s, nightly, executor.CronConfig{Name: "report"}, func(_ context.Context, due time.Time) error {
		report.Printf("%s: %d updates, %d twins in memory", due.Format(time.DateOnly), svc.updates.Swap(0), svc.twins.Len())
		return nil
	})
	return svc, err
}

// update sets a reading to what value makes of the old one. The twin's new version is the acknowledgement. If value
// panics, only this update fails.
func (svc *service) update(device, sensor string, value func(old float64) float64) *promise.Future[int] {
	return executor.AskKey(svc.twins, device, func(t *twin) (int, error) {
		t.Readings[sensor] = value(t.Readings[sensor])
		t.Version++
		svc.updates.Add(1)
		return t.Version, nil
	})
}
