package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/eddy/eddy/executor"
)

// files is a store with a JSON file for each device. Files block, so it leaves them to [executor.GoIn].
type files struct {
	s    executor.Service
	pool *executor.Pool
	dir  string
}

func newFiles(s executor.Service, dir string) (files, error) {
	pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 8})
	return files{s, pool, dir}, errors.Join(err, os.MkdirAll(dir, 0o750))
}

func (f files) path(device string) string {
	return filepath.Join(f.dir, url.QueryEscape(device)+".json")
}

func (f files) Load(ctx context.Context, device string) (*twin, error) {
	return executor.GoIn(ctx, f.s, f.pool, func(context.Context) (*twin, error) {
		t := &twin{Device: device, Readings: map[string]float64{}}
		data, err := os.ReadFile(f.path(device))
		if err == nil {
			err = json.Unmarshal(data, t)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("loading %s: %w", f.path(device), err)
		}
		return t, nil
	}).Await(ctx)
}

func (f files) Save(ctx context.Context, twins []*twin) error {
	_, err := executor.GoIn(ctx, f.s, f.pool, func(context.Context) (_ struct{}, err error) {
		for _, t := range twins {
			err = errors.Join(err, f.save(t))
		}
		return struct{}{}, err
	}).Await(ctx)
	return err
}

// save replaces the file in one step, so that nobody reads half of it.
func (f files) save(t *twin) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	path := f.path(t.Device)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
