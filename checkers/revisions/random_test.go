package revisions

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

// model is a correct store with concurrent clients, whose requests may time out
// and take effect long afterwards, or never.
type model struct {
	opstest.Story
	rng              *rand.Rand
	edits            []edit
	revision, values int64
	// pending holds the ends of requests, and the late effects of those that timed out.
	pending []func()
}

func (m *model) lookUp(key string, at int64) (found edit) {
	for _, e := range m.edits {
		if e.Key == key && e.Revision <= at {
			found = e
		}
	}
	return found
}

func (m *model) apply(parts []part) op {
	answer, next := txn(m.revision, slices.Clone(parts)...), m.revision+1
	for i := range answer.Parts {
		p := &answer.Parts[i]
		switch now := m.lookUp(p.Key, next-1); {
		case p.F == history.Check && now.Value != p.Value:
			return refused(answer, now.Value)
		case p.F == history.Read:
			if p.At > 0 {
				now = m.lookUp(p.Key, p.At)
			}
			if now.Value != "" {
				p.Value, p.Written = now.Value, now.Revision
			}
		case p.F == history.Write, p.F == history.Delete && now.Value != "":
			p.Deleted = p.F == history.Delete
			m.edits, m.revision, answer.Revision = append(m.edits, edited(next, p.Key, p.Value)), next, next
		}
	}
	return answer
}

func (m *model) request() {
	var parts []part
	for i, k := range m.rng.Perm(4)[:1+m.rng.IntN(3)] {
		key, old := fmt.Sprint(k), 1+m.rng.Int64N(m.revision)
		if i == 0 && m.rng.IntN(4) == 0 {
			parts = append(parts, check(key, m.lookUp(key, max(old, m.revision-2)).Value))
		}
		m.values++
		value := fmt.Sprint(m.values)
		parts = append(parts, []part{put(key, value), put(key, value), del(key, false), get(key, 0, "", 0), get(key, old, "", 0)}[m.rng.IntN(5)])
	}
	if m.rng.IntN(6) > 0 {
		m.pending = append(m.pending, m.Begin(m.apply(parts)))
		return
	}
	if m.Do(timedOut(parts...)); m.rng.IntN(3) > 0 {
		m.pending = append(m.pending, func() { m.apply(parts) })
	}
}

func (m *model) watch(from int64, edits []edit) {
	delivery := receive(edits...)
	delivery.Watch = m.Do(open(from, m.revision))
	m.Do(delivery)
}

func (m *model) between(from, to int64) []edit {
	return slices.DeleteFunc(slices.Clone(m.edits), func(e edit) bool { return e.Revision < from || e.Revision > to })
}

func simulate(seed uint64) *model {
	m := &model{Story: opstest.Story{Workload: "w"}, rng: rand.New(rand.NewPCG(seed, 0)), revision: 1}
	for step := 0; step < 300 || len(m.pending) > 0; step++ {
		switch draw := m.rng.IntN(20); {
		case draw == 0:
			from := 1 + m.rng.Int64N(m.revision)
			m.watch(from, m.between(from, from+m.rng.Int64N(8)))
		case draw < 10 && step < 300:
			m.request()
		case len(m.pending) > 0:
			i := m.rng.IntN(len(m.pending))
			m.pending[i]()
			m.pending = slices.Delete(m.pending, i, i+1)
		}
	}
	m.watch(m.revision-10, m.between(m.revision-10, m.revision))
	return m
}

func TestACorrectStoreNeverAlarms(t *testing.T) {
	for seed := range uint64(500) {
		if got := simulate(seed).Outcome(t, Checker("w")); got != "held" {
			t.Fatalf("seed %d: got %s", seed, got)
		}
	}
}

func TestEveryDroppedOrRepeatedEditIsFound(t *testing.T) {
	for seed := range uint64(200) {
		m := simulate(seed)
		m.watch(1, m.edits)
		i, want := m.rng.IntN(len(m.edits)-1), "watch/missing-"
		if seed%2 == 0 {
			m.watch(1, slices.Delete(slices.Clone(m.edits), i, i+1))
		} else {
			m.watch(1, slices.Insert(slices.Clone(m.edits), i+1, m.edits[m.rng.IntN(i+1)]))
			want = "watch/rewind"
		}
		if got := m.Outcome(t, Checker("w")); !strings.HasPrefix(got, want) || strings.Contains(got, " ") {
			t.Fatalf("seed %d: got %s, want %s", seed, got, want)
		}
	}
}
