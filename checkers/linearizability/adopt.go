package linearizability

import (
	"sync"

	"github.com/anishathalye/porcupine"

	"github.com/sunder-harness/sunder/history"
)

// FromPorcupine adapts a model that was written for Porcupine, for use with
// Workload. Its Step gets a history.Op as both the input and the output, and
// must accept any result of one whose Outcome is not history.OK. Histories are
// split by the operations' keys, so Partition is not used. Make one for each check.
func FromPorcupine(m porcupine.Model) Model[any, history.Op] {
	wrap, unwrap := func(state any) any { return state }, func(state any) any { return state }
	if m.Equal != nil {
		known := &states{model: m, byHash: map[uint64][]*any{}}
		wrap, unwrap = known.canonical, func(state any) any { return *state.(*any) }
	}
	adopted := Model[any, history.Op]{
		Init: wrap(m.Init()),
		Step: func(state any, op history.Op) (any, bool) {
			ok, next := m.Step(unwrap(state), op, op)
			if !ok {
				return state, false
			}
			return wrap(next), true
		},
	}
	if m.DescribeOperation != nil {
		adopted.Describe = func(op history.Op) string { return m.DescribeOperation(op, op) }
	}
	return adopted
}

// states gives equal states one pointer, since slices and maps cannot be compared.
type states struct {
	model  porcupine.Model
	mu     sync.Mutex
	byHash map[uint64][]*any
}

func (s *states) canonical(state any) any {
	var hash uint64
	if s.model.Hash != nil {
		hash = s.model.Hash(state)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.byHash[hash] {
		if s.model.Equal(*known, state) {
			return known
		}
	}
	s.byHash[hash] = append(s.byHash[hash], &state)
	return &state
}
