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

	changed bool // since it was loaded
}

// A store keeps twins. Load gives an empty twin for a device that it does not know.
type store interface {
	Load(ctx context.Context, device string) (*twin, error)
	Save(ctx context.Context, twins []*twin) error
}

type service struct {
	twins   *executor.Directory[twin]
	updates atomic.Int64 // since the last report
}

// newService starts the service on s, and a shutdown of s ends it. A twin that cannot be saved goes to lost.
func newService(s executor.Service, db store, report *log.Logger, lost func(*twin, error)) (*service, error) {
	saves, err := executor.NewBatcher(s, executor.BatcherConfig{Name: "saves", MaxAge: time.Second}, func(ctx context.Context, batch []*twin) error {
		_, err := scheduled.RetryFunc(ctx, s, scheduled.RetryConfig{}, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, db.Save(ctx, batch)
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	svc := new(service)
	svc.twins, err = executor.NewDirectory(s, executor.DirectoryConfig[twin]{
		Name: "twin", IdleTimeout: time.Minute, MaxLive: 100_000,
		Init: func(ctx context.Context, device string, _ *executor.Actor[twin]) (*twin, error) {
			return db.Load(ctx, device)
		},
		OnStop: func(ctx context.Context, _ string, t *twin, _ error) (err error) { // after a panic too
			if t.changed {
				if _, err = saves.Add(ctx, t).Await(ctx); err != nil {
					lost(t, err)
				}
			}
			return err
		},
	})
	if err != nil {
		return nil, err
	}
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
		t.Version, t.changed = t.Version+1, true
		svc.updates.Add(1)
		return t.Version, nil
	})
}
