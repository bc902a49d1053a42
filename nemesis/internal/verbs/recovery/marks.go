package recovery

import (
	"context"
	"slices"
	"sort"
	"strconv"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// markValue is a number, as the values of the register workload are, so that any system which
// serves that workload takes it.
const markValue = "1"

// marks are those of one run. Each has a key of its own, so that one which timed out and
// lands late changes nothing.
type marks struct {
	// writing makes sure that a mark is sent only after the one before it has ended.
	writing sync.Mutex
	sent    int

	mu sync.Mutex
	// acked holds the acknowledged marks since the last recovery, the oldest first.
	acked []history.Mark
	held  map[*nodes.Node]holding
}

// holding says that a node was seen to hold the first marks of marks.acked, on a boot and a disk.
type holding struct{ count, boot, disk int }

func marksOf(r *steps.Runner) *marks { return steps.Shared[marks](r) }

// Follow writes marks and notes which voters hold them, until stop is called. It does so only
// for a plan that forces a new cluster, since a quorum can be lost at any moment.
func Follow(ctx context.Context, r *steps.Runner) (stop func()) {
	c, m := r.Cluster, marksOf(r)
	if !slices.ContainsFunc(c.Scenario.Steps, func(s plan.Step) bool { return s.Verb == Recover.Verb }) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	m.refresh(ctx, c, c.Where(nodes.State.Voter))
	var following sync.WaitGroup
	every := func(do func()) {
		following.Go(func() {
			for pause.For(ctx, c.Rules.Poll/2) == nil {
				do()
			}
		})
	}
	every(func() { _, _ = m.write(ctx, c) })
	for _, nd := range c.All {
		every(func() { m.look(ctx, c, nd) })
	}
	return func() {
		cancel()
		following.Wait()
	}
}

// write sends the next mark, through the leader if there is one.
func (m *marks) write(ctx context.Context, c *nodes.Cluster) (history.Mark, error) {
	m.writing.Lock()
	defer m.writing.Unlock()
	m.sent++
	mark := history.Mark{Key: "mark" + strconv.Itoa(m.sent), Sent: c.Log.Now()}
	err := askVoter(ctx, c, m.sent, c.System.Pace.Operation, func(ctx context.Context, _ *nodes.Node, conn systems.Conn) error {
		return conn.(workloads.Register).Write(ctx, mark.Key, markValue)
	})
	if err != nil {
		return mark, err
	}
	mark.Acked = c.Log.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.acked = append(m.acked, mark)
	return mark, nil
}

// writeInsisting is write, until a mark is acknowledged.
func (m *marks) writeInsisting(ctx context.Context, c *nodes.Cluster) (mark history.Mark, _ error) {
	err := insist(ctx, c, func(int) (err error) {
		mark, err = m.write(ctx, c)
		return err
	})
	return mark, err
}

// look finds out how many of the marks a voter holds.
func (m *marks) look(ctx context.Context, c *nodes.Cluster, nd *nodes.Node) (upToDate bool) {
	st := nd.State()
	acked, known := m.of(nd)
	if !st.Voter() || !st.Up() || known == len(acked) {
		return true
	}
	lacks := func(i int) bool { return !holds(ctx, c, st.Conn, acked[known+i]) }
	// A node that is cut off would otherwise be searched in vain at every look.
	if lacks(0) {
		return false
	}
	count := known + 1 + sort.Search(len(acked)-known-1, func(i int) bool { return lacks(i + 1) })
	m.mu.Lock()
	defer m.mu.Unlock()
	// A recovery may have ended meanwhile, and begun the list anew.
	if count <= len(m.acked) && m.acked[count-1] == acked[count-1] {
		m.held[nd] = holding{count, st.Boot, st.Disk}
	}
	return count == len(acked)
}

func holds(ctx context.Context, c *nodes.Cluster, conn systems.Conn, mark history.Mark) bool {
	ctx, cancel := context.WithTimeout(ctx, c.System.Pace.Operation)
	defer cancel()
	value, err := conn.(systems.LocalReader).ReadLocal(ctx, mark.Key)
	return err == nil && value == markValue
}

// of returns the acknowledged marks, and how many of them a node is known to hold.
func (m *marks) of(nd *nodes.Node) (acked []history.Mark, held int) {
	st := nd.State()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held == nil {
		m.held = map[*nodes.Node]holding{}
	}
	// Damage is done between two boots, and may have taken back what was seen before it.
	if h := m.held[nd]; h.disk == st.Disk && (!st.Damaged || h.boot == st.Boot && st.Running()) {
		held = h.count
	}
	return m.acked, held
}

// refresh writes two marks if it can, and gives the nodes a moment to get them. What is promised
// of those nodes then reaches up to now.
func (m *marks) refresh(ctx context.Context, c *nodes.Cluster, list nodes.List) {
	var patience time.Duration
	if hasQuorum(c) {
		_, err := m.write(ctx, c)
		if err == nil {
			_, _ = m.write(ctx, c) // without it the promise is only a little older
			patience = c.Rules.Poll / 2
		}
	}
	_ = steps.Each(list, func(nd *nodes.Node) error {
		_, err := pause.Until(ctx, patience, func() bool { return m.look(ctx, c, nd) })
		return err
	}) // the caller sees an interrupt too
}

// promised returns the marks from the newest one that a cluster forced from the survivors must
// keep, or nil if there is none.
//
// That is the mark before the last one held. A server may apply an entry before it has stored
// that the entry is committed, but it has stored that by the time it stores the next one. Of
// several survivors, any whose log is as long as those of a majority may be elected.
func (m *marks) promised(survivors nodes.List) []history.Mark {
	var (
		acked  []history.Mark
		counts = make([]int, len(survivors))
	)
	for i, nd := range survivors {
		acked, counts[i] = m.of(nd)
	}
	slices.Sort(counts)
	if count := counts[len(counts)/2]; count >= 2 {
		return slices.Clone(acked[count-2:])
	}
	return nil
}

// forget is for the end of a recovery, which may have taken back any of the marks.
func (m *marks) forget() {
	m.writing.Lock()
	defer m.writing.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.acked = nil
	clear(m.held)
}
