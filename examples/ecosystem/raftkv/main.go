// Raftkv is a replicated key-value store on go.etcd.io/raft/v3. Its test runs the same code in a simulation, with
// crashes and partitions, and checks with github.com/anishathalye/porcupine that it behaves as one map would.
//
//	go run ./raftkv -id 1 & go run ./raftkv -id 2 & go run ./raftkv -id 3 &
//	go run ./raftkv -id 1 put greeting hello
//	go run ./raftkv -id 3 get greeting
//
// Its members are fixed, and it takes no snapshots, so its log grows without end, on the disk and in memory.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

func main() {
	id := flag.Uint64("id", 1, "which of the nodes to be, or to ask")
	nodes := flag.String("nodes", "127.0.0.1:7101,127.0.0.1:7102,127.0.0.1:7103", "the `addresses` of all the nodes")
	dir := flag.String("dir", ".", "`directory` for the node's log")
	flag.Parse()
	addrs := strings.Fields(strings.ReplaceAll(*nodes, ",", " "))
	if *id < 1 || *id > uint64(len(addrs)) {
		log.Fatalf("-id %d is not from 1 to %d", *id, len(addrs))
	}
	l, err := loop.New(loop.Config{})
	switch {
	case err != nil:
	case flag.NArg() > 0:
		err = ask(&client{loop: l, addr: addrs[*id-1], timeout: 5 * time.Second}, flag.Args())
	default:
		if err = startReal(l, *id, addrs, *dir); err == nil {
			_, err = l.Terminated().Await(context.Background()) // only a failed disk ends it
			err = errors.Join(errors.New("the node has stopped"), err)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func startReal(l *loop.Loop, id uint64, addrs []string, dir string) error {
	d, err := openDisk(l, filepath.Join(dir, fmt.Sprint("node", id, ".log")))
	if err != nil {
		return err
	}
	if _, err := l.OnStop(func(context.Context) error { return d.file.Close() }); err != nil {
		return err
	}
	onLead := func(term uint64) { l.Logger().Info("leading", "node", id, "term", term) }
	_, err = executor.Submit(l, func() (*node, error) {
		return start(l, config{id: id, addrs: addrs, disk: d, random: rand.IntN, onLead: onLead})
	}).Await(context.Background())
	return err
}

func ask(k *client, words []string) error {
	r := request{ID: fmt.Sprint(rand.Uint64())}
	switch verb := strings.ToLower(words[0]); {
	case verb == "get" && len(words) == 2:
		r.Key = words[1]
	case verb == "put" && len(words) == 3:
		r.Put, r.Key, r.Value = true, words[1], words[2]
	default:
		return fmt.Errorf("%q is neither get KEY nor put KEY VALUE", words)
	}
	value, err := k.do(context.Background(), r)
	if err == nil {
		fmt.Println(value)
	}
	return err
}
