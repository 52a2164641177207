package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// A record is what raft needs stored before it may send its next messages.
type record struct {
	State   raftpb.HardState
	Entries []raftpb.Entry
}

type disk interface {
	// records returns those that were there at the start.
	records() []record
	// append succeeds once r would survive a power cut.
	append(r record) *promise.Future[struct{}]
}

// A fileDisk has a line of JSON for each record.
type fileDisk struct {
	loop *loop.Loop
	file *os.File
	read []record
}

func openDisk(l *loop.Loop, path string) (*fileDisk, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // a line that a crash has cut was never acknowledged
	d := &fileDisk{loop: l}
	for line := range bytes.Lines(data) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, len(d.read)+1, err)
		}
		d.read = append(d.read, r)
	}
	if d.file, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600); err != nil {
		return nil, err
	}
	_, err = d.file.Seek(int64(len(data)), io.SeekStart)
	return d, errors.Join(err, d.file.Truncate(int64(len(data))))
}

func (d *fileDisk) records() []record { return d.read }

func (d *fileDisk) append(r record) *promise.Future[struct{}] {
	return executor.Go(context.Background(), d.loop, func(context.Context) (struct{}, error) {
		return struct{}{}, errors.Join(json.NewEncoder(d.file).Encode(r), d.file.Sync())
	})
}

// A memoryDisk stands in for one in a simulation. What it has stored is kept outside its host, and a write takes time.
type memoryDisk struct {
	loop   *loop.Loop
	stored *[]record
	takes  func() time.Duration
}

func (d memoryDisk) records() []record { return *d.stored }

func (d memoryDisk) append(r record) *promise.Future[struct{}] {
	return executor.SubmitAfter(d.loop, d.takes(), func() (struct{}, error) {
		*d.stored = append(*d.stored, record{r.State, slices.Clone(r.Entries)})
		return struct{}{}, nil
	})
}
