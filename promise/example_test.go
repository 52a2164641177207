package promise_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Work runs on an executor, stages transform its result there, and a goroutine outside waits for the end.
func Example() {
	e, _ := executor.New(executor.Config{})
	defer e.ShutdownNow()

	text := executor.Submit(e, func() (string, error) { return "21", nil })
	number := promise.Map(text, strconv.Atoi)
	doubled := promise.Map(number, func(n int) (int, error) { return 2 * n, nil })
	fmt.Println(doubled.Await(context.Background()))
	// Output: 42 <nil>
}

// A promise turns any callback or goroutine into a future. With a nil executor, listeners run on a goroutine
// started for them.
func ExampleNew() {
	p := promise.New[string](nil)
	go p.Resolve("pong")

	fmt.Println(p.Future().Await(context.Background()))
	fmt.Println("completed again:", p.Reject(errors.New("too late")))
	// Output:
	// pong <nil>
	// completed again: false
}

func ExampleFuture_OnComplete() {
	e, _ := executor.New(executor.Config{})
	p := promise.New[int](e)
	p.Future().OnComplete(func(n int, err error) {
		fmt.Println(n, err, "on the executor:", e.InLoop())
	})
	p.Resolve(7)
	<-e.ShutdownGracefully(0, executor.DefaultShutdownTimeout).Done()
	// Output: 7 <nil> on the executor: true
}

// Canceling the end of a chain reaches the work at its start.
func ExampleFuture_Cancel() {
	request := promise.New[string](nil)
	request.OnCancel(func() { fmt.Println("request withdrawn") })
	number := promise.Map(request.Future(), strconv.Atoi)

	number.Cancel()
	fmt.Println(number.Result())
	// Output:
	// request withdrawn
	// 0 promise: context canceled
}

// On brings a result to the executor that owns the state it is for.
func ExampleFuture_On() {
	owner, _ := executor.New(executor.Config{})
	prices := map[string]int{} // touched only on owner

	quote := promise.Resolved(nil, 250)
	quote.On(owner).OnComplete(func(cents int, _ error) {
		prices["tea"] = cents
		fmt.Println(prices, owner.InLoop())
	})
	<-owner.ShutdownGracefully(0, executor.DefaultShutdownTimeout).Done()
	// Output: map[tea:250] true
}

func ExampleFuture_Shield() {
	config := promise.New[string](nil)
	alice, bob := config.Future().Shield(), config.Future().Shield()

	alice.Cancel() // bob is still waiting
	config.Resolve("loaded")
	fmt.Println(bob.Await(context.Background()))
	// Output: loaded <nil>
}

func ExampleMap() {
	port := promise.Map(promise.Resolved(nil, "8080"), strconv.Atoi)
	fmt.Println(port.Await(context.Background()))
	// Output: 8080 <nil>
}

func ExampleThen() {
	login := func(user string) *promise.Future[string] { return promise.Resolved(nil, user+"'s token") }
	fetch := func(token string) *promise.Future[string] { return promise.Resolved(nil, "inbox for "+token) }

	fmt.Println(promise.Then(login("alice"), fetch).Await(context.Background()))
	// Output: inbox for alice's token <nil>
}

func ExampleRecover() {
	port := promise.Map(promise.Resolved(nil, "http"), strconv.Atoi)
	port = promise.Recover(port, func(error) (int, error) { return 80, nil })
	fmt.Println(port.Await(context.Background()))
	// Output: 80 <nil>
}

func ExampleCatch() {
	cached := promise.Rejected[string](nil, errors.New("cache miss"))
	row := promise.Catch(cached, func(err error) *promise.Future[string] {
		fmt.Println(err)
		return promise.Resolved(nil, "from the database")
	})
	fmt.Println(row.Await(context.Background()))
	// Output:
	// cache miss
	// from the database <nil>
}

func ExampleAll() {
	width, height := promise.New[int](nil), promise.New[int](nil)
	size := promise.All(nil, width.Future(), height.Future())

	height.Resolve(480)
	width.Resolve(640)
	fmt.Println(size.Await(context.Background()))
	// Output: [640 480] <nil>
}

func ExampleAny() {
	primary := promise.Rejected[string](nil, errors.New("primary is down"))
	replica := promise.Resolved(nil, "from the replica")
	fmt.Println(promise.Any(nil, primary, replica).Await(context.Background()))
	// Output: from the replica <nil>
}

func ExampleRace() {
	reply, connection := promise.New[string](nil), promise.New[string](nil)
	first := promise.Race(nil, reply.Future(), connection.Future())

	connection.Reject(errors.New("connection lost"))
	_, err := first.Await(context.Background())
	fmt.Println(err)
	// Output: connection lost
}

func ExampleSettled() {
	checks := promise.Settled(nil, promise.Resolved(nil, 200), promise.Rejected[int](nil, errors.New("refused")))
	outcomes, _ := checks.Await(context.Background())
	for _, o := range outcomes {
		fmt.Println(o.Value, o.Err)
	}
	// Output:
	// 200 <nil>
	// 0 refused
}

func ExampleWithContext() {
	ctx, hangUp := context.WithCancel(context.Background())
	query := promise.New[string](nil)
	query.OnCancel(func() { fmt.Println("query withdrawn") })
	answer := promise.WithContext(ctx, query.Future())

	hangUp()
	_, err := answer.Await(context.Background())
	fmt.Println(err)
	// Output:
	// query withdrawn
	// context canceled
}

func ExampleRepeat() {
	page := 0
	pages := promise.Repeat(nil, func() *promise.Future[bool] {
		page++
		fmt.Println("fetching page", page)
		return promise.Resolved(nil, page < 3) // whether there is another
	})
	<-pages.Done()
	// Output:
	// fetching page 1
	// fetching page 2
	// fetching page 3
}
