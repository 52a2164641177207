package main

import (
	"context"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output: map[one:1 page:2 two:1]
}

func TestTheFirstErrorEndsTheOthersAndTheExecutor(t *testing.T) {
	_, err := countWords(t.Context(), []string{"slow", "missing"}, func(ctx context.Context, page string) (string, error) {
		if page == "missing" {
			return "", fs.ErrNotExist
		}
		<-ctx.Done()
		return "too late", nil
	})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
