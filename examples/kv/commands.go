package main

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The replies are those of Redis 7, down to the words of its errors.

const notAnInteger = "value is not an integer or out of range"

// A command takes from least to most arguments, not counting its name.
type command struct {
	name        string
	least, most int
	run         func(s *server, args [][]byte)
}

var commands = []command{
	{"get", 1, 1, (*server).get},
	{"set", 2, maxWords, (*server).set},
	{"incr", 1, 1, (*server).incr},
	{"ping", 0, 1, (*server).ping},
	{"del", 1, maxWords, (*server).del},
	{"expire", 2, maxWords, (*server).expire},
	{"ttl", 1, 1, (*server).ttl},
	{"echo", 1, 1, (*server).echo},
	{"quit", 0, maxWords, (*server).quit},
	{"config", 1, maxWords, (*server).config},
}

// execute adds exactly one reply to s.out.
func (s *server) execute(request [][]byte) {
	name, args := request[0], request[1:]
	for _, cmd := range commands {
		switch {
		case !is(name, cmd.name):
			continue
		case len(args) < cmd.least || len(args) > cmd.most:
			s.out.errorf("wrong number of arguments for '%s' command", cmd.name)
		default:
			cmd.run(s, args)
		}
		return
	}
	var quoted []byte
	for i := 0; i < len(args) && len(quoted) < 128; i++ {
		quoted = fmt.Appendf(quoted, "'%.*s' ", 128-len(quoted), args[i])
	}
	s.out.errorf("unknown command '%.128s', with args beginning with: %s", name, quoted)
}

// is compares a word of a request with a keyword, in any letter case.
func is(word []byte, keyword string) bool {
	return len(word) == len(keyword) && bytes.EqualFold(word, []byte(keyword))
}

func (s *server) ping(args [][]byte) {
	if len(args) > 0 {
		s.echo(args)
		return
	}
	s.out.status("PONG")
}

func (s *server) echo(args [][]byte) { s.out.bulk(args[0]) }

func (s *server) quit([][]byte) {
	s.out.status("OK")
	s.quitting = true
}

func (s *server) get(args [][]byte) {
	if e := s.keys.get(args[0]); e != nil {
		s.out.bulk(e.value)
		return
	}
	s.out.null()
}

var units = map[string]int64{"ex": 1000, "px": 1} // in milliseconds

// set is SET key value [EX seconds | PX milliseconds].
func (s *server) set(args [][]byte) {
	key, value := args[0], args[1]
	var unit int64
	var count []byte
	for options := args[2:]; len(options) > 0; options = options[2:] {
		next := units[strings.ToLower(string(options[0]))]
		if next == 0 || len(options) < 2 || unit != 0 && unit != next {
			s.out.errorf("syntax error")
			return
		}
		unit, count = next, options[1]
	}
	if unit == 0 {
		s.keys.put(key, value).persist()
		s.out.status("OK")
	} else if ttl, ok := s.timeToLive("set", count, unit, 1); ok {
		s.keys.expire(key, s.keys.put(key, value), ttl)
		s.out.status("OK")
	}
}

// timeToLive returns count units in milliseconds, or else replies with an error.
func (s *server) timeToLive(command string, count []byte, unit, least int64) (ttl int64, ok bool) {
	switch n, ok := parseInt(count); {
	case !ok:
		s.out.errorf(notAnInteger)
	case n < least || n > (math.MaxInt64-s.keys.now())/unit:
		s.out.errorf("invalid expire time in '%s' command", command)
	default:
		return n * unit, true
	}
	return 0, false
}

func (s *server) expire(args [][]byte) {
	if len(args) > 2 {
		s.out.errorf("Unsupported option %s", args[2])
		return
	}
	ttl, ok := s.timeToLive("expire", args[1], 1000, math.MinInt64/1000)
	if !ok {
		return
	}
	switch key, e := args[0], s.keys.get(args[0]); {
	case e == nil:
		s.out.integer(0)
	case ttl <= 0:
		s.keys.remove(key, e)
		s.out.integer(1)
	default:
		s.keys.expire(key, e, ttl)
		s.out.integer(1)
	}
}

func (s *server) ttl(args [][]byte) {
	switch e := s.keys.get(args[0]); {
	case e == nil:
		s.out.integer(-2)
	case e.expiry == nil:
		s.out.integer(-1)
	default:
		s.out.integer((e.deadline - s.keys.now() + 500) / 1000)
	}
}

func (s *server) del(keys [][]byte) {
	var removed int64
	for _, key := range keys {
		if e := s.keys.get(key); e != nil {
			s.keys.remove(key, e)
			removed++
		}
	}
	s.out.integer(removed)
}

func (s *server) incr(args [][]byte) {
	e := s.keys.obtain(args[0], "0")
	switch n, ok := parseInt(e.value); {
	case !ok:
		s.out.errorf(notAnInteger)
	case n == math.MaxInt64:
		s.out.errorf("increment or decrement would overflow")
	default:
		e.value = strconv.AppendInt(e.value[:0], n+1, 10)
		s.out.integer(n + 1)
	}
}

// settings say that nothing is saved to disk. redis-benchmark asks, and warns if it gets no answer.
var settings = map[string]string{"save": "", "appendonly": "no"}

// config is CONFIG GET name [name ...].
func (s *server) config(args [][]byte) {
	switch {
	case !is(args[0], "get"):
		s.out.errorf("unknown subcommand '%.128s'. Only CONFIG GET is supported.", args[0])
		return
	case len(args) == 1:
		s.out.errorf("wrong number of arguments for 'config|get' command")
		return
	}
	var found [][]byte
	for _, name := range args[1:] {
		if value, ok := settings[strings.ToLower(string(name))]; ok {
			found = append(found, name, []byte(value))
		}
	}
	s.out.array(len(found))
	for _, word := range found {
		s.out.bulk(word)
	}
}
