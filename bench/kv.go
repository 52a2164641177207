//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/stats"
)

const (
	eddyKV = "eddy kv"
	redis  = "redis-server"
)

// keyValue describes a run of redis-benchmark: SET, and then GET.
type keyValue struct {
	pipeline int
	rate     float64 // about how many requests a second to expect, since redis-benchmark takes a count and no time
}

func (k keyValue) measure(ctx context.Context, t trial) (stats.Sample, error) {
	if err := installed("redis-benchmark", "redis-tools"); err != nil {
		return nil, err
	}
	server, err := t.serve(func(cpu int, host, port string) (*child.Process, error) {
		args := []string{"-addr", net.JoinHostPort(host, port)}
		if t.profile != "" {
			args = append(args, "-cpuprofile", t.profile)
		}
		if t.subject == redis {
			args = []string{"--bind", host, "--port", port, "--save", "", "--appendonly", "no", "--dir", t.dir}
		}
		return child.Start(ctx, cpu, slices.Concat(t.command, args)...)
	})
	if err != nil {
		return nil, err
	}
	defer server.Kill()

	const clients = 50
	flight := clients * k.pipeline
	each := max(int(k.rate*t.length.Seconds()/2)/flight, 40) * flight
	benchmark := func(n int) (string, error) {
		host, port, _ := net.SplitHostPort(server.address) // serve has split it before
		p, err := child.Start(ctx, t.cpus[0], "redis-benchmark", "-h", host, "-p", port, "--csv", "-t", "set,get",
			"-r", "10000", "-c", strconv.Itoa(clients), "-P", strconv.Itoa(k.pipeline), "-n", strconv.Itoa(n))
		if err != nil {
			return "", err
		}
		defer p.Kill()
		return p.Finish()
	}
	if _, err := benchmark(each / 2); err != nil {
		return nil, cmp.Or(server.Err(), err)
	}
	before, beforeErr := server.CPU()
	output, err := benchmark(each)
	after, afterErr := server.CPU()
	if err := cmp.Or(server.Err(), err, beforeErr, afterErr); err != nil {
		return nil, err
	}
	setRate, setP99, setErr := parseRedisBenchmark(output, "SET")
	getRate, getP99, getErr := parseRedisBenchmark(output, "GET")
	if err := errors.Join(setErr, getErr); err != nil {
		return nil, err
	}
	elapsed := time.Duration(float64(each) * (1/setRate + 1/getRate) * float64(time.Second))
	sample := served(float64(2*each), elapsed, after-before)
	sample["set"], sample["get"], sample["p99"] = setRate, getRate, float64(max(setP99, getP99))
	if err := checkStored(server.address); err != nil {
		return nil, err
	}
	if t.profile != "" {
		_, err = server.Finish()
	}
	return sample, err
}

// checkStored reads back some of the keys. redis-benchmark stops at an error reply, but takes any other on trust.
func checkStored(address string) error {
	c, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer c.Close()
	const keys = 500
	var requests []byte
	for key := range keys {
		requests = fmt.Appendf(requests, "GET key:%012d\r\n", key)
	}
	if _, err := c.Write(append(requests, "QUIT\r\n"...)); err != nil {
		return err
	}
	replies, err := io.ReadAll(io.LimitReader(c, 1<<20)) // the server is killed when the trial runs out of time
	if err != nil {
		return err
	}
	// Keys are drawn at random, so some were never set. The others have a value of three bytes.
	stored := len(regexp.MustCompile(`(?s)\$3\r\n...\r\n`).FindAll(replies, -1))
	if absent := bytes.Count(replies, []byte("$-1\r\n")); stored == 0 || stored+absent != keys {
		return fmt.Errorf("of %d keys read back, %d had their value and %d had none", keys, stored, absent)
	}
	return nil
}

// parseRedisBenchmark finds a test in the output of --csv, whose columns are its name, its requests a second, and the
// mean, least, median, 95th, 99th and greatest latency in milliseconds.
func parseRedisBenchmark(output, test string) (rate float64, p99 time.Duration, err error) {
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.ReplaceAll(line, `"`, ""), ",")
		if len(fields) == 8 && fields[0] == test {
			rate, rateErr := strconv.ParseFloat(fields[1], 64)
			p99, p99Err := time.ParseDuration(fields[6] + "ms")
			return rate, p99, errors.Join(rateErr, p99Err)
		}
	}
	return 0, 0, fmt.Errorf("redis-benchmark has no result for %s: %s", test, output)
}
