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

func (f files) path(device string) string { return filepath.Join(f.dir, url.QueryEscape(device)) }

func (f files) Load(ctx context.Context, device string) (*twin, error) {
	t, path := &twin{Device: device, Readings: map[string]float64{}}, f.path(device)+".json"
	return t, f.use(ctx, func() error {
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, t)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("loading %q: %w", path, err)
		}
		return nil
	})
}

// Save replaces the file in one step, so that even a power cut leaves a whole one.
func (f files) Save(ctx context.Context, t *twin) error {
	path := f.path(t.Device)
	return f.use(ctx, func() error {
		file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		err = errors.Join(json.NewEncoder(file).Encode(t), file.Sync(), file.Close())
		if err != nil {
			return err
		}
		return os.Rename(path+".new", path+".json")
	})
}

func (f files) use(ctx context.Context, fn func() error) error {
	if err := f.open.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.open.Release(1)
	_, err := executor.Block(ctx, func(context.Context) (struct{}, error) { return struct{}{}, fn() })
	return err
}
