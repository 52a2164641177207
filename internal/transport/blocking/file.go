package blocking

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/descriptor"
)

// AdoptFile takes over a pipe, a terminal or any other file, unless it fails.
func AdoptFile(f *os.File) (transport.Stream, error) {
	if _, err := f.Stat(); errors.Is(err, fs.ErrClosed) {
		return nil, err
	}
	_ = f.SetDeadline(time.Time{}) // one that has no deadlines has none to clear
	done, name := make(chan struct{}), transport.Name{Net: "file", Name: f.Name()}
	conn := &file{File: f, done: done, finish: sync.OnceFunc(func() { close(done) })}
	s := &stream{conn: conn, facts: facts{local: name, remote: name}, open: true}
	if raw, err := f.SyscallConn(); err == nil {
		s.socket = &innerSocket{raw: raw, local: name}
	}
	return s, nil
}

// A file cannot be half closed. But one that is only written has no other half, so its input ends with its output.
type file struct {
	*os.File
	done   <-chan struct{}
	finish func()
}

func (f *file) Read(p []byte) (int, error) {
	n, err := 0, error(syscall.EBADF)
	if !descriptor.IsPipeWriter(f.File) {
		n, err = f.File.Read(p)
	}
	if errors.Is(err, syscall.EBADF) || errors.Is(err, fs.ErrPermission) { // as Unix and Windows say "write only"
		<-f.done
		return 0, io.EOF
	}
	if err != nil {
		descriptor.With(f.File, func(fd uintptr) {
			if descriptor.HungUp(fd, err) {
				err = io.EOF
			}
		})
	}
	return n, err
}

func (f *file) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	if err != nil {
		f.finish()
	}
	return n, err
}

func (f *file) CloseWrite() error {
	f.finish()
	return nil
}

func (f *file) Close() error {
	f.finish()
	return f.File.Close()
}
