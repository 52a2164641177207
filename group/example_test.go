package group_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleNewExecutors() {
	g, err := group.NewExecutors(2, executor.Config{Name: "worker"})
	exitOn(err)
	for range 3 {
		fmt.Println(g.Next().Name())
	}
	exitOn(g.Shutdown(context.Background()))
	// Output:
	// worker-0
	// worker-1
	// worker-0
}

func ExampleNew() {
	type shard struct {
		*executor.Executor
		visits map[string]int // only this executor touches it
	}
	g, err := group.New(4, func(int) (shard, error) {
		e, err := executor.New(executor.Config{})
		return shard{e, map[string]int{}}, err
	})
	exitOn(err)

	for _, user := range []string{"ada", "bob", "ada"} {
		owner := g.At(g.Index(user))
		exitOn(owner.Execute(func() { owner.visits[user]++ }))
	}
	exitOn(g.Shutdown(context.Background()))
	fmt.Println(g.At(g.Index("ada")).visits["ada"])
	// Output: 2
}

func ExampleWithChooser() {
	g, err := group.NewExecutors(2, executor.Config{}, group.WithChooser(group.LeastLoaded))
	exitOn(err)

	exitOn(g.At(0).Execute(func() { fmt.Println(g.Next().Name(), g.Next().Name()) }))
	exitOn(g.Shutdown(context.Background()))
	// Output: eddy-1 eddy-1
}

func ExampleGroup_ShutdownGracefully() {
	g, err := group.NewExecutors(2, executor.Config{})
	exitOn(err)

	exitOn(g.At(0).OnShutdown(func() {
		exitOn(g.At(1).Execute(func() { fmt.Println("handed over") }))
	}))
	report, err := g.ShutdownGracefully(0, time.Minute).Await(context.Background())
	fmt.Println(report.TimedOut, err)
	// Output:
	// handed over
	// false <nil>
}
