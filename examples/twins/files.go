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

// files is a store with a JSON file for each device. Files block, so it leaves them to [executor.Block].
type files struct {
	open *executor.Semaphore // bounds the files that are open at once
	dir  string
}

func newFiles(dir string) (files, error) {
	open, err := executor.NewSemaphore(8)
	return files{open, dir}, errors.Join(err, os.MkdirAll(dir, 0o750))
}

func (f files) path(device string) string {
	return filepath.Join(f.dir, url.QueryEscape(device)+".json")
}

func (f files) Load(ctx context.Context, device string) (*twin, error) {
	if err := f.open.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.open.Release(1)
	return executor.Block(ctx, func(context.Context) (*twin, error) {
		t := &twin{Device: device, Readings: map[string]float64{}}
		data, err := os.ReadFile(f.path(device))
		if err == nil {
			err = json.Unmarshal(data, t)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("loading %s: %w", f.path(device), err)
		}
		return t, nil
	})
}

func (f files) Save(ctx context.Context, twins []*twin) error {
	if err := f.open.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.open.Release(1)
	_, err := executor.Block(ctx, func(context.Context) (_ struct{}, err error) {
		for _, t := range twins {
			err = errors.Join(err, f.save(t))
		}
		return struct{}{}, err
	})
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
