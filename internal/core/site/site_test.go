package site

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func thisLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprintf("site_test.go:%d", line)
}

func TestCallerIsTheInnermostLineOfTheUser(t *testing.T) {
	assert.Equal(t, thisLine(), Caller())
	assert.Equal(t, thisLine(), sync.OnceValue(Caller)(), "package sync calls on the user's behalf")
}

func TestFirstSkipsWhatIsNotTheUsers(t *testing.T) {
	var pcs [3]uintptr // runtime.Callers, this test, and package testing
	_, want := runtime.Callers(0, pcs[:]), thisLine()
	assert.Equal(t, Frame{Function: "runtime.Callers"}, At(pcs[0]))
	assert.Equal(t, want, First(0, pcs[2], pcs[0], pcs[1]))
	assert.Equal(t, "an unknown line", First(0, pcs[0], pcs[2]))
}

func TestTheLibraryIsKnownByItsFilesAndMiddlemenByTheirPackages(t *testing.T) {
	for _, tc := range []struct {
		file, function string
		users          bool
	}{
		{moduleRoot + "executor/async.go", "main.inlined.func1", false},
		{moduleRoot + "internal/core/trap/trap.go", "trap.Run", false},
		{moduleRoot + "executor/async_test.go", "executor.TestAsync", true},
		{moduleRoot + "examples/jobs/main.go", "main.main", true},
		{"/app/executor/run.go", "example.com/app/executor.Run", true},
		{"/app/main.go", "network.Dial", true},
		{standardRoot + "sync/oncefunc.go", "main.main.OnceFunc.func1", false},
		{"/go/src/bufio/bufio.go", "bufio.(*Reader).fill", false},
		{"/go/src/net/http/request.go", "net/http.ReadRequest", false},
	} {
		assert.Equal(t, tc.users, isUsers(runtime.Frame{File: tc.file, Function: tc.function}), tc.file)
	}
}
