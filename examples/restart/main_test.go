//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

// A lineage is the program and its successors, which share a log.
type lineage struct {
	t    *testing.T
	file string
	log  *bufio.Scanner
}

func start(t *testing.T) lineage {
	self, err := os.Executable()
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "restart")
	out, in, err := os.Pipe()
	require.NoError(t, errors.Join(err, os.Symlink(self, file)))
	cmd := exec.Command(file, "-addr", servetest.AnyPort)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = servetest.Environment(), in, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, errors.Join(cmd.Start(), in.Close(), out.SetDeadline(time.Now().Add(time.Minute))))
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // they have exited, unless the test has failed
		_, _ = cmd.Wait(), out.Close()
	})
	return lineage{t, file, bufio.NewScanner(out)}
}

// logged returns the words of the next line that has text in it.
func (l lineage) logged(text string) []string {
	for l.log.Scan() {
		if l.t.Log(l.log.Text()); strings.Contains(l.log.Text(), text) {
			return strings.Fields(l.log.Text())
		}
	}
	require.FailNow(l.t, "not in the log: "+text)
	return nil
}

func (l lineage) next() (pid int, addr string) {
	words := l.logged("is listening on")
	pid, err := strconv.Atoi(words[3])
	require.NoError(l.t, err)
	return pid, words[len(words)-1]
}

// post makes a request that the client may not repeat, and returns the process that answered.
func post(client *http.Client, addr string) (pid int, err error) {
	response, err := client.Post("http://"+addr, "text/plain", io.MultiReader(strings.NewReader("an order")))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = fmt.Fscanf(response.Body, "process %d\n", &pid)
	return pid, err
}

// Guarantee C19.
func TestRestartsUnderLoadRefuseAndCutNoRequest(t *testing.T) {
	servers := start(t)
	pid, addr := servers.next()
	var (
		clients  sync.WaitGroup
		answers  atomic.Int64 // by the current process
		current  atomic.Int64
		stopping atomic.Bool
	)
	current.Store(int64(pid))
	stop := func() {
		stopping.Store(true)
		clients.Wait()
	}
	defer stop()
	for i := range 16 {
		clients.Go(func() {
			client := &http.Client{Transport: &http.Transport{DisableKeepAlives: i%2 == 0}, Timeout: time.Minute}
			defer client.CloseIdleConnections()
			for !stopping.Load() {
				by, err := post(client, addr)
				if !assert.NoError(t, err) {
					return
				}
				if int64(by) == current.Load() {
					answers.Add(1)
				}
			}
		})
	}
	busy := func() {
		answers.Store(0)
		require.Eventually(t, func() bool { return answers.Load() >= 100 }, time.Minute, time.Millisecond)
	}

	busy()
	require.NoError(t, errors.Join(os.Rename(servers.file, servers.file+".away"), syscall.Kill(pid, syscall.SIGHUP)))
	servers.logged("the restart failed")
	require.NoError(t, os.Rename(servers.file+".away", servers.file))
	for range 3 {
		require.NoError(t, syscall.Kill(pid, syscall.SIGHUP))
		pid, _ = servers.next()
		current.Store(int64(pid))
		busy()
	}
	stop()
	require.NoError(t, syscall.Kill(pid, syscall.SIGTERM))
	servers.logged(fmt.Sprint("process ", pid, " has finished"))
}

func TestASuccessorThatCannotReportFinishesWhatItHasAccepted(t *testing.T) {
	ln, err := net.Listen("tcp", servetest.AnyPort)
	require.NoError(t, err)
	socket, err := ln.(*net.TCPListener).File()
	require.NoError(t, errors.Join(err, ln.Close()))
	news, tell, err := os.Pipe()
	require.NoError(t, err)
	defer news.Close()
	raw, err := tell.SyscallConn()
	require.NoError(t, err)
	require.NoError(t, raw.Control(func(fd uintptr) { // a full pipe keeps the successor from saying that it is ready
		for err == nil {
			_, err = syscall.Write(int(fd), []byte{0})
		}
	}))
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env, cmd.ExtraFiles = append(servetest.Environment(), inherited+"=1"), []*os.File{socket, tell}
	require.NoError(t, errors.Join(cmd.Start(), socket.Close(), tell.Close()))

	client := servetest.Dial(t, ln.Addr().String())
	isLast := func() bool {
		client.Send("GET / HTTP/1.1\r\nHost: restart\r\n\r\n")
		response, err := http.ReadResponse(client.In, nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.Close
	}
	require.False(t, isLast())
	require.NoError(t, news.Close())
	for last := false; !last; {
		last = isLast()
	}
	require.NoError(t, client.Close())
	assert.EqualError(t, cmd.Wait(), "exit status 1")
}
