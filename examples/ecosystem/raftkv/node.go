package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/eddy/eddy/loop"
)

const (
	tick          = 50 * time.Millisecond // between heartbeats
	electionTicks = 3                     // to twice as many
)

// A flaw is a bug that a test plants, to show that it would find it.
type flaw int

const (
	none flaw = iota
	readsWithoutConfirming
	readsBeforeApplying
	sendsBeforeStoring
)

// A config is all that differs between a real node and a simulated one.
type config struct {
	id     uint64   // from 1
	addrs  []string // of all the nodes, by id
	disk   disk
	random func(n int) int
	onLead func(term uint64)
	flaw   flaw
}

// A node is one member of the cluster. Only its loop uses it, so nothing here has a lock.
type node struct {
	config
	loop    *loop.Loop
	raft    *raft.RawNode
	storage *raft.MemoryStorage
	peers   map[uint64]*peer

	values   map[string]string
	applied  uint64
	waiting  map[string]call  // by the request's ID
	reads    []raft.ReadState // are confirmed, and wait for their index to be applied
	saving   bool
	patience int // ticks until the next election
}

type call struct {
	request
	from *loop.Conn
}

func start(l *loop.Loop, cfg config) (*node, error) {
	n := &node{config: cfg, loop: l, storage: raft.NewMemoryStorage(), peers: map[uint64]*peer{}, values: map[string]string{}, waiting: map[string]call{}}
	members := raftpb.SnapshotMetadata{Index: 1, Term: 1}
	for i, addr := range cfg.addrs {
		id := uint64(i + 1)
		members.ConfState.Voters, n.peers[id] = append(members.ConfState.Voters, id), &peer{loop: l, addr: addr}
	}
	err := n.storage.ApplySnapshot(raftpb.Snapshot{Metadata: members})
	for _, r := range cfg.disk.records() {
		err = errors.Join(err, n.remember(r))
	}
	if err != nil {
		return nil, err
	}
	// The library would take its election timeouts from crypto/rand, which no tape records. So its own never passes.
	n.raft, err = raft.NewRawNode(&raft.Config{
		ID: cfg.id, Storage: n.storage, ElectionTick: 1 << 29, HeartbeatTick: 1, MaxSizePerMsg: maxValue, MaxInflightMsgs: 64,
		MaxUncommittedEntriesSize: 64 << 20, Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	if err != nil {
		return nil, err
	}
	n.putOffElection()
	h := &loop.Handler{OnData: loop.Frames(framing, maxFrame, n.received), OnClose: n.forget}
	if _, err := l.Listen("tcp", cfg.addrs[cfg.id-1], h, loop.ConnConfig{}); err != nil {
		return nil, err
	}
	_, err = l.ScheduleWithFixedDelay(time.Duration(cfg.random(50))*tick/50, tick, n.tick)
	return n, err
}

func (n *node) remember(r record) error {
	if !raft.IsEmptyHardState(r.State) {
		r.State.Commit = max(r.State.Commit, 1)
		_ = n.storage.SetHardState(r.State) // it cannot fail
	}
	return n.storage.Append(r.Entries)
}

func (n *node) putOffElection() { n.patience = electionTicks + n.random(electionTicks+1) }

func (n *node) tick() {
	n.raft.Tick()
	if n.patience--; n.patience <= 0 && n.raft.BasicStatus().RaftState != raft.StateLeader {
		n.putOffElection()
		_ = n.raft.Campaign() // it is tried again
	}
	n.advance()
}

func (n *node) received(c *loop.Conn, header, body []byte) {
	var err error
	if header[0] == fromPeer {
		err = n.step(body)
	} else {
		err = n.serve(c, body)
	}
	if err != nil {
		c.Abort(err)
	}
	n.advance()
}

func (n *node) step(body []byte) error {
	var m raftpb.Message
	if err := m.Unmarshal(body); err != nil {
		return err
	}
	_ = n.raft.Step(m) // it drops a proposal that it cannot take, as a network might
	if s := n.raft.BasicStatus(); m.Type == raftpb.MsgHeartbeat && m.From == s.Lead || m.Type == raftpb.MsgVote && m.From == s.Vote {
		n.putOffElection()
	}
	return nil
}

func (n *node) serve(c *loop.Conn, body []byte) error {
	var r request
	if err := json.Unmarshal(body, &r); err != nil {
		return err
	}
	n.forget(c, nil) // a client has one request at a time
	n.waiting[r.ID] = call{r, c}
	switch s := n.raft.BasicStatus(); {
	case s.Lead == raft.None:
		return errors.New("there is no leader")
	case r.Put:
		return n.raft.Propose(bytes.Clone(body))
	case n.flaw == readsWithoutConfirming && s.Lead == n.id:
		n.reads = append(n.reads, raft.ReadState{Index: s.Commit, RequestCtx: []byte(r.ID)})
	default:
		n.raft.ReadIndex([]byte(r.ID))
	}
	return nil
}

func (n *node) forget(c *loop.Conn, _ error) {
	maps.DeleteFunc(n.waiting, func(_ string, w call) bool { return w.from == c })
}

// advance does what raft asks for, one batch at a time: store, then send, then apply.
func (n *node) advance() {
	if n.serveReads(); n.saving || !n.raft.HasReady() {
		return
	}
	ready := n.raft.Ready()
	if n.flaw == sendsBeforeStoring {
		n.send(ready.Messages)
		ready.Messages = nil
	}
	if !ready.MustSync {
		n.finish(ready)
		return
	}
	n.saving = true
	n.disk.append(record{ready.HardState, ready.Entries}).OnComplete(func(_ struct{}, err error) {
		if err != nil { // to go on would be to promise what is not stored
			n.loop.Logger().Error("the disk has failed", "error", err)
			n.loop.ShutdownNow()
			return
		}
		n.saving = false
		n.finish(ready)
	})
}

func (n *node) finish(ready raft.Ready) {
	_ = n.remember(record{ready.HardState, ready.Entries}) // raft's own entries follow those that it has
	n.send(ready.Messages)
	for _, e := range ready.CommittedEntries {
		var r request
		if n.applied = e.Index; json.Unmarshal(e.Data, &r) == nil { // a new leader's first entry is empty
			n.values[r.Key] = r.Value
			n.answer(r.ID)
		}
	}
	if ready.SoftState != nil && ready.RaftState == raft.StateLeader {
		state, _, _ := n.storage.InitialState()
		n.onLead(state.Term)
	}
	n.reads = append(n.reads, ready.ReadStates...)
	n.raft.Advance(ready)
	n.advance()
}

func (n *node) serveReads() {
	n.reads = slices.DeleteFunc(n.reads, func(r raft.ReadState) bool {
		due := r.Index <= n.applied || n.flaw == readsBeforeApplying
		if due {
			n.answer(string(r.RequestCtx))
		}
		return due
	})
}

func (n *node) answer(id string) {
	if w, ok := n.waiting[id]; ok {
		delete(n.waiting, id)
		_, _ = w.from.Write(frame(fromClient, []byte(n.values[w.Key]))) // a client that has gone is told nothing
	}
}

func (n *node) send(messages []raftpb.Message) {
	for _, m := range messages {
		if body, err := m.Marshal(); err == nil {
			n.peers[m.To].send(frame(fromPeer, body))
		}
	}
}
