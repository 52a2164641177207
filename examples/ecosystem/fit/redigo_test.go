package fit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

// serveRedis answers each command with its last word. A command has the form of a reply, so redigo can parse it.
func serveRedis(nc net.Conn) {
	commands := redis.NewConn(nc, 0, 0)
	for {
		words, err := redis.Strings(commands.Receive())
		if err != nil {
			return
		}
		_, _ = fmt.Fprintf(nc, "+%s\r\n", words[len(words)-1]) // The next read fails too.
	}
}

func dialRedis(ctx context.Context, l *loop.Loop, addr string) (redis.Conn, error) {
	return redis.DialContext(ctx, "tcp", addr, redis.DialContextFunc(l.DialContext))
}

func poolOfOne(l *loop.Loop, addr string) *redis.Pool {
	dial := func(ctx context.Context) (redis.Conn, error) { return dialRedis(ctx, l, addr) }
	return &redis.Pool{DialContext: dial, MaxActive: 1, MaxIdle: 1, Wait: true}
}

func TestRedigoDoAndPipelinesWorkInARoutine(t *testing.T) {
	addr, l := listen(t, serveRedis), newLoop(t)
	require.NoError(t, inRoutine(t, l, func(ctx context.Context) error {
		c, err := dialRedis(ctx, l, addr)
		if err != nil {
			return err
		}
		defer c.Close()
		reply, err := redis.String(c.Do("ECHO", "a"))
		assert.Equal(t, "a", reply)
		if err := errors.Join(err, c.Send("ECHO", "b"), c.Send("ECHO", "c")); err != nil {
			return err
		}
		replies, err := redis.Strings(c.Do(""))
		assert.Equal(t, []string{"b", "c"}, replies)
		return err
	}))
}

func TestRedigoDoContextAndAPoolThatWaitsHoldTheLoop(t *testing.T) {
	addr, l := listen(t, serveRedis), newLoop(t)
	pool := poolOfOne(l, addr)
	defer pool.Close()
	only, err := pool.GetContext(bounded(t))
	require.NoError(t, err)
	defer only.Close()

	holdsTheLoop(t, l, func(ctx context.Context) error {
		_, err := pool.GetContext(ctx)
		return err
	})
	holdsTheLoop(t, l, func(ctx context.Context) error {
		_, err := redis.DoContext(only, ctx, "ECHO", "a")
		return err
	})
}

func TestRedigoDoContextAndAPoolThatWaitsWorkOffTheLoop(t *testing.T) {
	addr := listen(t, serveRedis)
	offTheLoop(t, func(ctx context.Context, t *testing.T, l *loop.Loop) error {
		pool := poolOfOne(l, addr)
		defer pool.Close()
		echo := func() error {
			c, err := pool.GetContext(ctx)
			if err != nil {
				return err
			}
			defer c.Close()
			reply, err := redis.String(redis.DoContext(c, ctx, "ECHO", "a"))
			assert.Equal(t, "a", reply)
			return err
		}
		return together(echo, echo, echo, echo)
	})
}
