//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/eddy/eddy/bench/internal/netty"
	"github.com/eddy/eddy/bench/internal/servers"
	"github.com/eddy/eddy/netpoll"
)

// A program is how to start a subject, or why that cannot be done.
type program struct {
	command []string
	err     error
}

// program returns the command that starts a subject. It builds what that needs, the first time.
func (h *harness) program(ctx context.Context, subject string) ([]string, error) {
	if isNetty(subject) {
		subject = netty.NIO
	}
	p, ok := h.programs[subject]
	if !ok {
		p.command, p.err = h.prepare(ctx, subject)
		h.programs[subject] = p
	}
	return p.command, p.err
}

func isNetty(subject string) bool { return subject == netty.NIO || subject == netty.Default }

func (h *harness) prepare(ctx context.Context, subject string) ([]string, error) {
	switch subject {
	case netty.NIO:
		if err := netty.Available(); err != nil {
			return nil, skip{err}
		}
		return netty.Build(ctx, h.dir)
	case servers.GnetTuned:
		return h.build(ctx, "gnet", "-tags=poll_opt,gc_opt", ".")
	case servers.IOUring, servers.ServeIOUring:
		poller, err := netpoll.New[struct{}](netpoll.IOUring)
		if err != nil {
			return nil, skip{err}
		}
		return []string{h.self}, poller.Close()
	case eddyKV:
		return h.buildKV(ctx)
	case eddyWebhooks:
		return h.buildWebhooks(ctx)
	case twin:
		return h.build(ctx, "twin", "./internal/twin")
	case redis:
		return []string{redis}, installed(redis, "redis-server")
	default:
		return []string{h.self}, nil
	}
}

func (h *harness) build(ctx context.Context, name string, args ...string) ([]string, error) {
	fmt.Fprintln(h.progress, "building", name)
	file := filepath.Join(h.dir, name)
	args = append([]string{"build", "-buildvcs=false", "-o", file}, args...)
	if out, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build, which must run in bench/: %w: %s", err, out)
	}
	return []string{file}, nil
}

func (h *harness) buildKV(ctx context.Context) ([]string, error) {
	const kv = "../examples/kv"
	if h.profiles == "" {
		return h.build(ctx, "kv", kv)
	}
	overlay := filepath.Join(h.dir, "overlay.json")
	if err := os.WriteFile(overlay, []byte(`{"Replace": {"`+kv+`/profile.go": "kv_profile.go.txt"}}`), 0o600); err != nil {
		return nil, err
	}
	return h.build(ctx, "kv", "-overlay="+overlay, kv)
}

func installed(program, debianPackage string) error {
	_, err := exec.LookPath(program)
	if errors.Is(err, exec.ErrNotFound) {
		return skip{fmt.Errorf("no %s (Debian has it in %s)", program, debianPackage)}
	}
	return err
}
