package fit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

const (
	echoSQL = "select $1::text"
	copySQL = "copy lines from stdin"

	// unanswered is the parameter for which the server sends no result.
	unanswered = "unanswered"
)

// servePostgres takes every prepared statement for echoSQL, and counts the lines of copySQL.
func servePostgres(nc net.Conn) {
	b := pgproto3.NewBackend(nc, nc)
	first, _ := b.ReceiveStartupMessage()
	if _, ok := first.(*pgproto3.StartupMessage); !ok {
		return
	}
	ready := &pgproto3.ReadyForQuery{TxStatus: 'I'}
	b.Send(&pgproto3.AuthenticationOk{})
	b.Send(ready)
	parameter, lines := "", 0
	for parameter == unanswered || b.Flush() == nil {
		message, _ := b.Receive()
		switch m := message.(type) {
		case *pgproto3.Parse:
			b.Send(&pgproto3.ParseComplete{})
		case *pgproto3.Describe:
			if m.ObjectType == 'S' {
				b.Send(&pgproto3.ParameterDescription{ParameterOIDs: []uint32{pgtype.TextOID}})
			}
			b.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("text"), DataTypeOID: pgtype.TextOID}}})
		case *pgproto3.Bind:
			parameter = string(m.Parameters[0])
			b.Send(&pgproto3.BindComplete{})
		case *pgproto3.Execute:
			b.Send(&pgproto3.DataRow{Values: [][]byte{[]byte(parameter)}})
			b.Send(&pgproto3.CommandComplete{CommandTag: []byte("SELECT 1")})
		case *pgproto3.Sync:
			b.Send(ready)
		case *pgproto3.Query:
			if m.String == copySQL {
				b.Send(&pgproto3.CopyInResponse{})
			} else { // a pool's ping
				b.Send(&pgproto3.EmptyQueryResponse{})
				b.Send(ready)
			}
		case *pgproto3.CopyData:
			lines += strings.Count(string(m.Data), "\n")
		case *pgproto3.CopyDone:
			b.Send(&pgproto3.CommandComplete{CommandTag: fmt.Appendf(nil, "COPY %d", lines)})
			b.Send(ready)
		default:
			return
		}
	}
}

// listenPostgres starts a server. It returns a maker of configurations, whose connections are those of l, inside any wrap.
func listenPostgres(t *testing.T) (configure func(l *loop.Loop, wrap func(net.Conn) net.Conn) *pgxpool.Config) {
	parsed, err := pgxpool.ParseConfig("postgres://test:test@" + listen(t, servePostgres) + "/test?sslmode=disable&pool_max_conns=1")
	require.NoError(t, err)
	return func(l *loop.Loop, wrap func(net.Conn) net.Conn) *pgxpool.Config {
		cfg := parsed.Copy()
		cfg.ConnConfig.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			nc, err := l.DialContext(ctx, network, addr)
			if err != nil || wrap == nil {
				return nc, err
			}
			return wrap(nc), nil
		}
		return cfg
	}
}

func closePostgres(t *testing.T, c *pgx.Conn) {
	_ = c.Close(bounded(t)) // A timeout may have broken it.
	<-c.PgConn().CleanupDone()
}

func expectEcho(t *testing.T, row pgx.Row, want string) error {
	var got string
	if err := row.Scan(&got); err != nil {
		return err
	}
	assert.Zero(t, strings.Compare(want, got), "the text differs")
	return nil
}

// A loopOnly connection fails the read that pgx starts on a goroutine when a write has taken 15 ms. On a busy machine any
// write can, and that read would stop the loop.
type loopOnly struct {
	net.Conn
	l       *loop.Loop
	refused *atomic.Bool
}

func (c loopOnly) Read(p []byte) (int, error) {
	if !c.l.InLoop() {
		c.refused.Store(true)
		return 0, errors.New("a read off the loop")
	}
	return c.Conn.Read(p)
}

// A slowWrite connection, once armed, stays in its next Write until pgx is in that read.
type slowWrite struct {
	net.Conn
	armed   *atomic.Bool
	reading chan struct{} // has a value during a Read, unless Write has taken it
}

func (c slowWrite) Read(p []byte) (int, error) {
	select {
	case c.reading <- struct{}{}:
	default:
	}
	n, err := c.Conn.Read(p)
	select {
	case <-c.reading:
	default:
	}
	return n, err
}

func (c slowWrite) Write(p []byte) (int, error) {
	if c.armed.Swap(false) {
		<-c.reading
	}
	return c.Conn.Write(p)
}

func slowWhen(armed *atomic.Bool) func(net.Conn) net.Conn {
	return func(nc net.Conn) net.Conn { return slowWrite{nc, armed, make(chan struct{}, 1)} }
}

func queryBatchAndTimeOut(ctx context.Context, t *testing.T, c *pgx.Conn) error {
	if err := expectEcho(t, c.QueryRow(ctx, echoSQL, "a"), "a"); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(echoSQL, "b")
	batch.Queue(echoSQL, "c")
	results := c.SendBatch(ctx, &batch)
	if err := errors.Join(expectEcho(t, results.QueryRow(), "b"), expectEcho(t, results.QueryRow(), "c"), results.Close()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, brief)
	defer cancel()
	if _, err := c.Exec(ctx, echoSQL, unanswered); !pgconn.Timeout(err) {
		return errors.Join(errors.New("no timeout"), err)
	}
	return nil
}

func TestPgxQueriesBatchesAndTimeoutsWorkInARoutineWhileWritesAreQuick(t *testing.T) {
	configure, l := listenPostgres(t), newLoop(t)
	var err error
	for range 5 {
		var refused atomic.Bool
		var c *pgx.Conn
		cfg := configure(l, func(nc net.Conn) net.Conn { return loopOnly{nc, l, &refused} })
		err = inRoutine(t, l, func(ctx context.Context) (err error) {
			if c, err = pgx.ConnectConfig(ctx, cfg.ConnConfig); err != nil {
				return err
			}
			return queryBatchAndTimeOut(ctx, t, c)
		})
		again := err != nil && refused.Load()
		if c != nil {
			closePostgres(t, c)
		}
		if !again {
			break
		}
	}
	require.NoError(t, err)
}

func TestPgxSlowWriteHoldsTheLoop(t *testing.T) {
	configure, l := listenPostgres(t), newLoop(t)
	var armed atomic.Bool
	c, err := pgx.ConnectConfig(bounded(t), configure(l, slowWhen(&armed)).ConnConfig)
	require.NoError(t, err)
	defer closePostgres(t, c)
	holdsTheLoop(t, l, func(ctx context.Context) error {
		armed.Store(true)
		defer armed.Store(false)
		return c.Ping(ctx)
	})
}

func TestPgxCopyFromHoldsTheLoop(t *testing.T) {
	configure, l := listenPostgres(t), newLoop(t)
	c, err := pgx.ConnectConfig(bounded(t), configure(l, nil).ConnConfig)
	require.NoError(t, err)
	defer closePostgres(t, c)
	holdsTheLoop(t, l, func(ctx context.Context) error {
		_, err := c.PgConn().CopyFrom(ctx, strings.NewReader("a\n"), copySQL)
		return err
	})
}

func TestPgxPoolHoldsTheLoop(t *testing.T) {
	configure, l := listenPostgres(t), newLoop(t)
	pool, err := pgxpool.NewWithConfig(bounded(t), configure(l, nil))
	require.NoError(t, err)
	defer pool.Close()
	holdsTheLoop(t, l, pool.Ping)
}

func TestPgxSlowWritesCopyFromAndThePoolWorkOffTheLoop(t *testing.T) {
	configure := listenPostgres(t)
	offTheLoop(t, func(ctx context.Context, t *testing.T, l *loop.Loop) error {
		var armed atomic.Bool
		pool, err := pgxpool.NewWithConfig(ctx, configure(l, slowWhen(&armed)))
		if err != nil {
			return err
		}
		defer pool.Close()
		if err := pool.Ping(ctx); err != nil {
			return err
		}
		armed.Store(true)
		large := strings.Repeat("a", 8<<20)
		return together(
			func() error { return expectEcho(t, pool.QueryRow(ctx, echoSQL, large), large) },
			func() error {
				return pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error {
					tag, err := c.Conn().PgConn().CopyFrom(ctx, strings.NewReader("a\nb\n"), copySQL)
					assert.EqualValues(t, 2, tag.RowsAffected())
					return err
				})
			})
	})
}
