// Database asks PostgreSQL, at the address in DATABASE_URL, without holding up an executor.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	_ "github.com/lib/pq"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// A catalog caches the sizes of tables. Call its methods in routines on e.
type catalog struct {
	e     *executor.Executor
	db    *sql.DB
	sizes map[string]int64
}

func (c *catalog) size(ctx context.Context, table string) (int64, error) {
	if size, ok := c.sizes[table]; ok {
		return size, nil
	}
	ctx, cancel := scheduled.WithTimeout(ctx, c.e, 5*time.Second) // It counts the wait for a connection too.
	defer cancel()
	size, err := executor.Block(ctx, func(ctx context.Context) (size int64, err error) {
		// This is another goroutine: it may block, and must not touch c.sizes.
		err = c.db.QueryRowContext(ctx, "SELECT pg_relation_size($1)", table).Scan(&size)
		return size, err
	})
	if err == nil {
		c.sizes[table] = size
	}
	return size, err
}

func main() {
	db, dbErr := sql.Open("postgres", os.Getenv("DATABASE_URL"))
	e, err := executor.New(executor.Config{})
	if err := errors.Join(dbErr, err); err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(8)
	c := &catalog{e, db, map[string]int64{}}

	ctx := context.Background()
	size, err := executor.Async(ctx, e, func(ctx context.Context) (int64, error) { return c.size(ctx, "pg_class") }).Await(ctx)
	_, shutdownErr := e.ShutdownGracefully(0, 10*time.Second).Await(ctx)
	if err := errors.Join(err, shutdownErr, db.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println("pg_class has", size, "bytes")
}
