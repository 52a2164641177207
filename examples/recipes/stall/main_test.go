package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/examples/internal/servetest"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

func TestTheLogNamesTheLineThatBlocks(t *testing.T) {
	logged := servetest.Run(t).Wait()
	assert.Contains(t, logged, "a callback is stalling its executor executor=api")
	assert.Regexp(t, `Mutex.*\.lookUp\(\).*main\.go:\d+`, logged)
}
