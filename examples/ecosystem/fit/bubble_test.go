package fit

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/testkit"
)

// Guarantee D7.
func TestDatabaseSQLRunsOnASimulatedHost(t *testing.T) {
	parsed, err := pgx.ParseConfig("postgres://test:test@db/test?sslmode=disable")
	require.NoError(t, err)
	testkit.Explore(t, testkit.Config{Bubble: true, Runs: 20}, func(t testing.TB, s *testkit.Sim) {
		cfg := parsed.Copy()
		cfg.DialFunc = s.Host("app").DialContext
		cfg.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
		db := stdlib.OpenDB(*cfg)
		defer db.Close()
		query := func(ctx context.Context) (echoed string) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			if tx, err := db.BeginTx(ctx, nil); err == nil {
				defer tx.Rollback() //nolint:errcheck // it has written nothing
				_ = tx.QueryRowContext(ctx, echoSQL, "hello").Scan(&echoed)
			}
			return echoed
		}
		s.Host("app").Go(func(ctx context.Context) {
			for range 20 {
				s.Sometimes("a query fails", query(ctx) == "")
				time.Sleep(time.Second / 2)
			}
		})
		s.RunFaults(testkit.Faults{Hosts: []string{"db"}, Boot: func(name string) { bootPostgres(t, s.Host(name)) }})
		s.Advance(time.Minute)
		require.Equal(t, "hello", query(t.Context()))
	})
}

func bootPostgres(t testing.TB, h *testkit.Host) {
	ln, err := h.Listen("tcp", ":5432")
	require.NoError(t, err)
	h.Go(func(context.Context) {
		for nc, err := ln.Accept(); err == nil; nc, err = ln.Accept() {
			go func() {
				defer nc.Close()
				servePostgres(nc)
			}()
		}
	})
}
