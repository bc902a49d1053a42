package txntest

import (
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// Store says how the simulated store isolates transactions.
type Store int

// The stores.
const (
	// Strict runs each transaction at one moment: strict-serializable.
	Strict Store = iota
	// Lagging is Strict, but serves transactions that only read from the past: serializable.
	Lagging
	// Snapshot reads from the start of the transaction, and the first to commit
	// wins: strong-snapshot-isolation.
	Snapshot
	// LaggingSnapshot takes its snapshots from the past: snapshot-isolation.
	LaggingSnapshot
	// Committed reads the latest commit, and locks what it appends to: strong-read-committed.
	Committed
	// Dirty is Committed, but shows appends before their commit: strong-read-uncommitted.
	Dirty
	// Stores is the number of stores.
	Stores
)

// Promise names the strongest level that the store always satisfies.
func (s Store) Promise() string {
	return [...]string{
		"strict-serializable", "serializable", "strong-snapshot-isolation", "snapshot-isolation", "strong-read-committed", "strong-read-uncommitted",
	}[s]
}

// Simulation describes a history.
type Simulation struct {
	Store         Store
	Txns, Clients int
	// Keys are in use at once, and each is replaced after ListSize appends.
	Keys, ListSize int
	// Aborts and TimeOuts are shares of the transactions. Half of those that time out commit.
	Aborts, TimeOuts float64
}

// longestTxn is Elle's default, and mostLag is in commits.
const longestTxn, mostLag = 4, 4

type simulator struct {
	Simulation
	rng   *rand.Rand
	lists []list
	// active are the keys in use.
	active                     []int
	commits, events, processes int
}

type list struct {
	elements []int
	// commits gives the number of the commit that added each element.
	commits []int
	// holder is the client that has appended and not yet finished.
	holder    *client
	handedOut int
}

// A client takes one step at a time: the call, each operation, the commit, the return.
type client struct {
	process  int
	txn      *Txn
	done     int
	snapshot int
	aborted  bool
}

// Run returns the history, in the order of the calls.
func (sim Simulation) Run(rng *rand.Rand) []Txn {
	s := &simulator{Simulation: sim, rng: rng, lists: make([]list, sim.Keys), processes: sim.Clients}
	for key := range sim.Keys {
		s.active = append(s.active, key)
	}
	clients := make([]client, sim.Clients)
	for i := range clients {
		clients[i].process = i
	}
	txns := make([]Txn, 0, sim.Txns)
	for s.events < 2*sim.Txns {
		switch c := &clients[rng.IntN(len(clients))]; {
		case c.txn == nil && len(txns) < sim.Txns:
			txns = append(txns, Txn{Process: c.process, Call: s.events, Ops: s.draw()})
			s.events++
			s.begin(c, &txns[len(txns)-1])
		case c.txn == nil:
		case c.txn.Outcome != "":
			s.finish(c)
		case s.Store <= Lagging:
			s.begin(c, c.txn)
			for range c.txn.Ops {
				s.execute(c)
			}
			s.commit(c)
		case c.done < len(c.txn.Ops) && !c.aborted:
			s.execute(c)
		default:
			s.commit(c)
		}
	}
	return txns
}

func (s *simulator) draw() []Op {
	ops := make([]Op, 1+s.rng.IntN(longestTxn))
	for i := range ops {
		key := &s.active[s.rng.IntN(len(s.active))]
		ops[i] = Op{Key: *key, Append: s.rng.IntN(2) == 0}
		if !ops[i].Append {
			continue
		}
		s.lists[*key].handedOut++
		ops[i].Element = s.lists[*key].handedOut
		if ops[i].Element == s.ListSize {
			*key, s.lists = len(s.lists), append(s.lists, list{})
		}
	}
	return ops
}

func (s *simulator) begin(c *client, t *Txn) {
	*c = client{process: c.process, txn: t, snapshot: s.commits}
	readOnly := !slices.ContainsFunc(t.Ops, func(op Op) bool { return op.Append })
	if s.Store == LaggingSnapshot || s.Store == Lagging && readOnly {
		c.snapshot -= s.rng.IntN(mostLag + 1)
	}
}

func (s *simulator) execute(c *client) {
	op := &c.txn.Ops[c.done]
	l := &s.lists[op.Key]
	c.done++
	if s.Store >= Committed {
		c.snapshot = s.commits
	}
	switch {
	case !op.Append:
		visible, _ := slices.BinarySearch(l.commits, c.snapshot+1)
		op.List = slices.Clip(l.elements[:visible])
		writer := c
		if s.Store == Dirty && l.holder != nil {
			writer = l.holder
		}
		for _, earlier := range writer.txn.Ops[:writer.done] {
			if earlier.Append && earlier.Key == op.Key {
				op.List = append(op.List, earlier.Element)
			}
		}
	case s.Store < Committed:
	case l.holder == nil || l.holder == c:
		l.holder = c
	default:
		c.aborted = true
	}
}

func (s *simulator) commit(c *client) {
	t := c.txn
	timedOut := s.rng.Float64() < s.TimeOuts
	c.aborted = c.aborted || s.rng.Float64() < s.Aborts || timedOut && s.rng.IntN(2) == 0
	for _, op := range t.Ops {
		l := &s.lists[op.Key]
		if op.Append && s.Store < Committed && len(l.commits) > 0 && l.commits[len(l.commits)-1] > c.snapshot {
			c.aborted = true
		}
		if l.holder == c {
			l.holder = nil
		}
	}
	t.Outcome = history.Fail
	if !c.aborted {
		t.Outcome = history.OK
		s.commits++
		for _, op := range t.Ops {
			if l := &s.lists[op.Key]; op.Append {
				l.elements, l.commits = append(l.elements, op.Element), append(l.commits, s.commits)
			}
		}
	}
	if timedOut {
		t.Outcome = history.Unknown
	}
}

func (s *simulator) finish(c *client) {
	t := c.txn
	t.Return, c.txn = s.events, nil
	s.events++
	if t.Outcome == history.Unknown {
		c.process = s.processes
		s.processes++
	}
	for i := range t.Ops {
		if t.Outcome != history.OK {
			t.Ops[i].List = nil
		}
	}
}
