package linearizability

import (
	"context"
	"slices"
)

// A witness is a set of operations that stay impossible even if every other
// operation is optional: it may take effect within its span, or not at all.
// Simply deleting the others would not do, since a read whose write is deleted
// looks like a violation of its own.

const (
	// mostCited bounds a witness that could not be shrunk far enough.
	mostCited = 10
	// mostNamed is how many of its operations a sentence can bear to list.
	mostNamed = 2
	// trialMemory is the least that one trial may use. A verdict is already in
	// hand, so a trial that needs much more is not worth the wait.
	trialMemory = 16 << 20
	// mostTrials bounds the trials for one witness, and mostMisses those among
	// them that run out of memory.
	mostTrials, mostMisses = 200, 6
)

// A shrinker looks for a small witness.
type shrinker struct {
	ctx    context.Context
	memory int64
	// impossible decides the history with only the given operations required,
	// beside the culprit.
	impossible     func(required []int32, m *meter) bool
	trials, misses int
}

func (s *shrinker) try(required []int32) bool {
	s.trials++
	if s.trials > mostTrials || s.misses > mostMisses {
		return false
	}
	m := &meter{ctx: s.ctx, left: s.memory}
	impossible := m.spend(0) && s.impossible(required, m)
	if m.err != nil {
		s.misses++
	}
	return impossible && m.err == nil
}

// shrink returns a subset of the operations, which are in order of return, from
// which none can be left out, as far as the trials can tell.
func (s *shrinker) shrink(ops []int32) []int32 {
	// The cause is usually near the end.
	for n := 0; n < len(ops); n = 2*n + 1 {
		if s.try(ops[len(ops)-n:]) {
			ops = ops[len(ops)-n:]
			break
		}
	}
	for size := (len(ops) + 1) / 2; size > 0; size /= 2 {
		for to := len(ops); to > 0 && s.trials <= mostTrials; to -= size {
			if rest := slices.Concat(ops[:max(0, to-size)], ops[to:]); s.try(rest) {
				ops = rest
			}
		}
	}
	return ops
}
