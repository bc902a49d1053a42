package transactions

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

func txn(f history.Func, value string) history.Op {
	return history.Op{F: history.Txn, Parts: []history.Part{{F: f, Key: "0", Value: value}}}
}

// story appends n elements to a list, and reads it after each.
func story(n int) *opstest.Story {
	s, list := &opstest.Story{Workload: "append"}, ""
	for i := range n {
		list = strings.TrimSpace(list + " " + strconv.Itoa(i))
		s.Do(txn(history.Append, strconv.Itoa(i)))
		s.Do(txn(history.Read, list))
	}
	return s
}

func TestRunsAreJudgedAtTheLevelOfTheirRules(t *testing.T) {
	stale := txn(history.Read, "0")
	stale.Process = 1
	timedOut := stale
	timedOut.Outcome = history.Unknown
	for _, c := range []struct {
		name, level string
		reads       int
		last        history.Op
		want        string
	}{
		{"enough reads", "", fewestReads, txn(history.Append, "99"), "held"},
		{"too few reads", "", fewestReads - 1, txn(history.Append, "99"), "undecided"},
		{"a stale read", "", 2, stale, "isolation/G-single-item-realtime"},
		{"a stale read where it is allowed", "strong-session-serializable", fewestReads, stale, "held"},
		{"a read that timed out", "", fewestReads, timedOut, "held"},
		{"an unknown level", "linearizable", fewestReads, stale, "undecided"},
		{"an element appended twice", "", fewestReads, txn(history.Append, "0"), "undecided"},
		{"an unknown function", "", fewestReads, txn(history.Delete, ""), "undecided"},
	} {
		s := story(c.reads)
		s.Header.Rules.Consistency = c.level
		s.Do(c.last)
		if got := s.Outcome(t, Checker("append")); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
