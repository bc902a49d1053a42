package requests

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/flow"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/network"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/process"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

// WriteKeys is the verb "write-keys".
var WriteKeys = plan.Kind{
	Verb:     "write-keys",
	Doc:      "write many keys at once; as a fault, while a member is away, which must then catch up from far behind",
	New:      func() plan.Args { return &writeKeys{} },
	Required: true,
	Generate: generateBacklog,
}

const (
	bulk = integrity.Bulk
	// bulkWriters is enough for a server to commit writes in batches.
	bulkWriters = 32
	mostKeys    = 1_000_000
)

type writeKeys struct {
	Count int `yaml:"count" short:"true"`
	// Via are the nodes that are asked. By default they are all that are up.
	Via plan.Targets `yaml:"via"`
	// Within defaults to the system's deadline.
	Within plan.Duration `yaml:"within"`
	// MayFail lets the run pass although fewer keys were written.
	MayFail bool `yaml:"may-fail"`
}

// generateBacklog makes a member miss far more than the clients write during a
// fault. It must then catch up from a snapshot, which is other code than reading the log.
func generateBacklog(d *plan.Draft) []plan.Step {
	if d.Voters < 3 || !d.Can(ability.WriteKeys) {
		return nil
	}
	away := plan.Pick(d,
		network.Isolate(steps.DrawTarget(d), ""),
		network.Isolate(steps.DrawTarget(d), "reset"),
		process.PauseStep(steps.DrawProcesses(d)),
		process.KillStep(steps.DrawProcesses(d)),
	)
	away.ID = d.Name("e")
	return []plan.Step{
		away,
		{Args: &writeKeys{Count: plan.Pick(d, 1000, 10000, 10000), Within: plan.Duration(4 * d.LongFault), MayFail: true}},
		flow.HealStep(away.ID),
	}
}

func (w *writeKeys) Check(s *plan.Scope) error {
	if w.Count < 1 || w.Count > mostKeys {
		return fmt.Errorf("a step writes 1 to %d keys, not %d", mostKeys, w.Count)
	}
	return cmp.Or(s.Need(ability.WriteKeys), s.Optional(w.Via...))
}

func (w *writeKeys) Apply(ctx context.Context, s *steps.Step) (err error) {
	text := fmt.Sprintf("write %d keys", w.Count)
	chosen := s.Cluster.Where(func(st nodes.State) bool { return st.Free() && st.Role != history.Learner })
	if len(w.Via) == 0 {
		s.Begin(text)
	} else {
		chosen, err = s.Resolve(ctx, w.Via)
		if err != nil {
			return err
		}
		s.Begin(text+" through "+chosen.String(), chosen...)
	}
	b := &batch{step: s, chosen: chosen, count: int64(w.Count), end: time.Now().Add(cmp.Or(w.Within.Std(), s.Cluster.Rules.Deadline))}
	var writers sync.WaitGroup
	for i := range min(bulkWriters, w.Count*len(chosen)) {
		writers.Go(func() { b.work(ctx, i) })
	}
	writers.Wait()
	result := fmt.Sprintf("%d of %d writes were acknowledged", b.written.Load(), w.Count)
	if b.written.Load() < b.count && !w.MayFail {
		return cmp.Or[error](context.Cause(ctx), &steps.Miss{Outcome: history.Unknown, Reason: result})
	}
	return s.Probed(result, context.Cause(ctx))
}

// batch is the keys of one step, which writers take in turn.
type batch struct {
	step           *steps.Step
	chosen         nodes.List
	count          int64
	end            time.Time
	taken, written atomic.Int64
}

// work writes keys through one node, and moves on to the next when that fails.
func (b *batch) work(ctx context.Context, turn int) {
	session := newSession(b.step, bulk, b.chosen[turn%len(b.chosen)])
	defer func() { _ = session.Conn.Close() }()
	for key := b.taken.Add(1); key <= b.count && time.Now().Before(b.end); {
		op := history.Op{F: history.Write, Key: bulk + strconv.FormatInt(key, 10), Value: scriptOf(b.step.Runner).value()}
		op = session.Do(ctx, op, func(ctx context.Context, op *history.Op) error {
			return session.Conn.(workloads.Register).Write(ctx, op.Key, op.Value)
		})
		if op.Outcome == history.OK {
			b.written.Add(1)
			key = b.taken.Add(1)
			continue
		}
		if pause.For(ctx, retryGap) != nil {
			return
		}
		_ = session.Conn.Close()
		turn++
		session = newSession(b.step, bulk, b.chosen[turn%len(b.chosen)])
	}
}
