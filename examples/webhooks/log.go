package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/eddy/eddy/executor"
)

const batchSize = 100

// An outcome is a line of the log. One that hands an event back has all that is needed to post it again.
type outcome struct {
	event
	Delivered  bool   `json:"delivered,omitempty"`
	HandedBack string `json:"handedBack,omitempty"` // why
}

func outcomeOf(ev event, err error) outcome {
	if err != nil {
		return outcome{event: ev, HandedBack: err.Error()}
	}
	return outcome{event: event{ID: ev.ID, Customer: ev.Customer}, Delivered: true}
}

// newLog returns a log with room for that many pending lines. Each batch is one write.
func newLog(e *executor.Executor, out io.Writer, pending int) (*executor.Batcher[outcome], error) {
	cfg := executor.BatcherConfig{Name: "outcomes", MaxItems: batchSize, MaxAge: 100 * time.Millisecond, MaxPending: max(pending, batchSize)}
	return executor.NewBatcher(e, cfg, func(ctx context.Context, batch []outcome) error {
		_, err := executor.Block(ctx, func(context.Context) (int, error) {
			var text bytes.Buffer
			lines := json.NewEncoder(&text)
			for i := range batch {
				if err := lines.Encode(&batch[i]); err != nil {
					return 0, err
				}
			}
			return out.Write(text.Bytes())
		})
		return err
	})
}
