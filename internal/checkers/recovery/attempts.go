package recovery

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

const (
	// inARow is how many failures, or successes, are no accident.
	inARow = 3
	// keyPatience is after how many answers about other keys a key is taken to be
	// out of use. Some workloads move on to new keys, and never try an old one again.
	keyPatience = 100
)

// attempts is what became of a route's operations in one round.
type attempts struct {
	// recovered means that one has succeeded.
	recovered bool
	answers   int
	trouble   streak
	// keys holds the keys whose last try failed. One shard can be out while the others answer.
	keys map[string]*streak
}

// streak is a time of failures, from the call in since to the outcome in end.
type streak struct {
	failures   int
	since, end history.Event
	// answersThen is the route's count of answers at the last failure.
	answersThen int
	// patchy means that some answers came between the failures.
	patchy bool
}

func (s *streak) add(call, end history.Event, answers int) {
	if s.failures == 0 {
		s.since = call
	} else if answers > s.answersThen {
		s.patchy = true
	}
	s.failures, s.end, s.answersThen = s.failures+1, end, answers
}

// answered notes an answer. The route's trouble is over after so many in a row.
func (a *attempts) answered(key string, enough int) {
	a.answers++
	if a.answers-a.trouble.answersThen >= enough {
		a.trouble = streak{}
	}
	maps.DeleteFunc(a.keys, func(k string, s *streak) bool { return k == key || a.answers-s.answersThen >= keyPatience })
}

func (a *attempts) keyFailed(call, end history.Event) {
	key := end.Op.Key
	if a.keys[key] == nil {
		a.keys[key] = &streak{}
	}
	a.keys[key].add(call, end, a.answers)
}

// lastFailingKey returns the streak of the key that failed last, or nil.
func (a *attempts) lastFailingKey() *streak {
	if len(a.keys) == 0 {
		return nil
	}
	return slices.MaxFunc(slices.Collect(maps.Values(a.keys)), func(x, y *streak) int { return cmp.Compare(x.end.Index, y.end.Index) })
}
