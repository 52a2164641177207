package main

import (
	"context"
	"errors"
	"testing"

	"github.com/DATA-DOG/go-sqlmock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestASizeIsAskedForOnceAndAFailureAgain(t *testing.T) {
	db, mock, err := sqlmock.New()
	require.NoError(t, err)
	defer db.Close()
	failure := errors.New("the server is starting up")
	mock.ExpectQuery("pg_relation_size").WithArgs("users").WillReturnError(failure)
	mock.ExpectQuery("pg_relation_size").WithArgs("users").WillReturnRows(sqlmock.NewRows([]string{"size"}).AddRow(8192))
	e, err := executor.New(executor.Config{})
	require.NoError(t, err)
	c := &catalog{e, db, map[string]int64{}}
	ask := func(ctx context.Context) (int64, error) { return c.size(ctx, "users") }

	_, err = executor.Async(t.Context(), e, ask).Await(t.Context())
	assert.ErrorIs(t, err, failure)
	for range 2 {
		size, err := executor.Async(t.Context(), e, ask).Await(t.Context())
		assert.NoError(t, err)
		assert.EqualValues(t, 8192, size)
	}
	assert.NoError(t, mock.ExpectationsWereMet())
	assert.NoError(t, e.Shutdown(t.Context()))
}
