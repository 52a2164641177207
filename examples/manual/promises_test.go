package manual

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

func double(e *executor.Executor, text string) *promise.Future[int] {
	trimmed := executor.Submit(e, func() (string, error) { return strings.TrimSpace(text), nil })
	number := promise.Map(trimmed, strconv.Atoi)
	return promise.Map(number, func(n int) (int, error) { return 2 * n, nil })
}

func notePrice(owner *executor.Executor, prices map[string]int, quote *promise.Future[int]) {
	quote.On(owner).OnComplete(func(cents int, err error) {
		if err == nil {
			prices["tea"] = cents // This runs on owner, whichever executor made the quote.
		}
	})
}

func request(e *executor.Executor, withdraw func()) (reply *promise.Future[string], onReply func(string) bool) {
	p := promise.New[string](e)
	p.OnCancel(withdraw)
	return p.Future(), p.Resolve
}

func TestStagesFollowOneAnother(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	assert.Equal(t, 42, valueOf(t, s, double(e, " 21\n")))
}

func TestAListenerMovesToTheOwner(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	prices := map[string]int{}
	notePrice(e, prices, promise.Resolved(s.Executor("other"), 250))
	s.RunUntilIdle()
	assert.Equal(t, map[string]int{"tea": 250}, prices)
}

func TestCancelingADerivedFutureWithdrawsTheRequest(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	withdrawn := false
	reply, onReply := request(e, func() { withdrawn = true })
	promise.Map(reply, strconv.Atoi).Cancel()
	assert.True(t, withdrawn)
	assert.False(t, onReply("too late"))
}
