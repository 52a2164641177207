package main

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
)

var redisAddr = flag.String("redis", "", "check the dialogues against the throwaway Redis 7 at this `host:port` instead")

// A dialogue is what a client sends before it closes its end, and all that it gets back. No two share a key.
type dialogue struct{ send, want string }

func lines(each ...string) string { return strings.Join(each, "\r\n") + "\r\n" }

const notInteger = "-ERR value is not an integer or out of range"

// asInRedis are the dialogues that Redis has too.
var asInRedis = map[string]dialogue{
	"ping and echo": {lines("PING", "ping hi", "EcHo ''"), lines("+PONG", "$2", "hi", "$0", "")},
	"set, get and del": {
		lines("GET a", "SET a long-value", "SET a 1", "GET a", "SET b 2", "DEL a b a c", "GET a"),
		lines("$-1", "+OK", "+OK", "$1", "1", "+OK", ":2", "$-1"),
	},
	"any bytes in keys and values": {
		lines("*3", "$3", "SET", "$0", "", "$4", "\r\n\x00\xff", "*2", "$3", "GET", "$0", "", "DEL ''"),
		lines("+OK", "$4", "\r\n\x00\xff", ":1"),
	},
	"incr counts from nothing": {lines("INCR n", "INCR n", "GET n", "DEL n"), lines(":1", ":2", "$1", "2", ":1")},
	"incr at both ends": {
		lines("SET m -9223372036854775808", "INCR m", "SET m 9223372036854775806", "INCR m", "INCR m"),
		lines("+OK", ":-9223372036854775807", "+OK", ":9223372036854775807", "-ERR increment or decrement would overflow"),
	},
	"incr of what is no integer": {
		lines("SET x 1.0", "INCR x", "SET x ' 1'", "INCR x", "SET x +1", "INCR x", "SET x 01", "INCR x", "SET x -0", "INCR x",
			"SET x ''", "INCR x", "SET x 9223372036854775808", "INCR x", "SET x 18446744073709551617", "INCR x"),
		strings.Repeat(lines("+OK", notInteger), 8),
	},
	"ttl without an expiry": {
		lines("TTL t", "EXPIRE t 9", "SET t v", "TTL t", "DEL t"), lines(":-2", ":0", "+OK", ":-1", ":1"),
	},
	"set clears a ttl": {lines("SET u v ex 100", "SET u w", "TTL u"), lines("+OK", "+OK", ":-1")},
	"expire in the past deletes": {
		lines("SET z v", "EXPIRE z 0", "GET z", "SET z v", "EXPIRE z -5", "TTL z"),
		lines("+OK", ":1", "$-1", "+OK", ":1", ":-2"),
	},
	"expire out of range": {
		lines("SET h v", "EXPIRE h 9223372036854775", "EXPIRE h -9223372036854776", "EXPIRE h soon", "EXPIRE h 1 2", "TTL h"),
		lines("+OK", "-ERR invalid expire time in 'expire' command", "-ERR invalid expire time in 'expire' command",
			notInteger, "-ERR Unsupported option 2", ":-1"),
	},
	"set with a bad time": {
		lines("SET s v EX 0", "SET s v PX -1", "SET s v PX 9223372036854775807", "SET s v EX 1.5", "GET s"),
		strings.Repeat(lines("-ERR invalid expire time in 'set' command"), 3) + lines(notInteger, "$-1"),
	},
	"set with bad options": {
		lines("SET o v EX", "SET o v EX 1 PX 1", "SET o v FOR 1", "SET o v EX x y", "GET o"),
		strings.Repeat(lines("-ERR syntax error"), 4) + lines("$-1"),
	},
	"wrong arity": {
		lines("GET", "Set k", "PING a b", "CONFIG GET"),
		lines("-ERR wrong number of arguments for 'get' command", "-ERR wrong number of arguments for 'set' command",
			"-ERR wrong number of arguments for 'ping' command", "-ERR wrong number of arguments for 'config|get' command"),
	},
	"unknown command": {
		lines(`Frob a "b\r\nc"`, "PING"), lines("-ERR unknown command 'Frob', with args beginning with: 'a' 'b  c' ", "+PONG"),
	},
	"quotes": {
		lines(`ECHO "a b\x41\t\"\xZ"`, `ECHO 'it\'s \n'`, `ECHO a"b c"`),
		lines("$8", "a bA\t\"xZ", "$7", `it's \n`, "$4", "ab c"),
	},
	"blank lines, spaces and LF": {"\r\n\n \t\n*0\r\n*-1\r\n  echo \t x \n", lines("$1", "x")},
	"what redis-benchmark asks first": {
		lines("CONFIG GET save", "config get appendonly", "CONFIG GET nothing"),
		lines("*2", "$4", "save", "$0", "", "*2", "$10", "appendonly", "$2", "no", "*0"),
	},
	"quit":           {lines("PING", "QUIT", "PING"), lines("+PONG", "+OK")},
	"open quote":     {lines("PING", `ECHO "a`, "PING"), lines("+PONG", "-ERR Protocol error: unbalanced quotes in request")},
	"after a quote":  {lines(`ECHO 'a'b`), lines("-ERR Protocol error: unbalanced quotes in request")},
	"bad count":      {lines("*x", "PING"), lines("-ERR Protocol error: invalid multibulk length")},
	"bad length":     {lines("*1", "$-1"), lines("-ERR Protocol error: invalid bulk length")},
	"huge length":    {lines("*1", "$9223372036854775807"), lines("-ERR Protocol error: invalid bulk length")},
	"word of a kind": {lines("*1", ":1"), lines("-ERR Protocol error: expected '$', got ':'")},
}

// unlikeRedis are those where Redis waits, says nothing or takes more.
var unlikeRedis = map[string]dialogue{
	"LF in an array": {"*2\n$4\nECHO\n$1\nx\n", lines("$1", "x")},
	"word too long":  {lines("*1", "$3", "PING"), lines("-ERR Protocol error: " + errWordEnd.Error())},
	"cut short":      {"PING\nDEL user:1", lines("+PONG", "-ERR Protocol error: "+errCutShort.Error())},
	"too many words": {lines("*65537"), lines("-ERR Protocol error: invalid multibulk length")},
	"config set":     {lines("CONFIG SET a b"), lines("-ERR unknown subcommand 'SET'. Only CONFIG GET is supported.")},
}

func TestRepliesAreThoseOfRedis(t *testing.T) {
	addr := *redisAddr
	if addr == "" {
		addr = start(t)
	}
	converse(t, addr, asInRedis)
}

func TestRepliesWhereRedisDiffers(t *testing.T) { converse(t, start(t), unlikeRedis) }

func converse(t *testing.T, addr string, dialogues map[string]dialogue) {
	for name, d := range dialogues {
		t.Run(name, func(t *testing.T) {
			client := servetest.Dial(t, addr)
			client.Send(d.send)
			require.NoError(t, client.CloseWrite())
			assert.Equal(t, d.want, client.Rest())
		})
	}
}
