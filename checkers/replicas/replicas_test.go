package replicas

import (
	"testing"

	"github.com/sunder-harness/sunder/checkers/internal/opstest"
	"github.com/sunder-harness/sunder/history"
)

func TestDigests(t *testing.T) {
	type digests = []history.Replica
	at := func(node, point, digest string) history.Replica {
		return history.Replica{Node: node, Point: point, Digest: digest}
	}
	silent := history.Replica{Node: "n3", Error: "the mark has not arrived"}
	for _, c := range []struct {
		name    string
		digests digests
		want    string
	}{
		{"none", nil, "nothing"},
		{"equal", digests{at("n2", "1", "x"), at("n1", "1", "x")}, "held"},
		{"different", digests{at("n1", "1", "x"), at("n2", "1", "y"), silent}, "replicas-agree/diverged"},
		{"at different points", digests{at("n1", "1", "x"), at("n2", "2", "y")}, "undecided"},
		{"one lags", digests{at("n1", "1", "x"), at("n2", "1", "x"), silent}, "undecided"},
		{"one lags and catches up", digests{at("n1", "1", "x"), silent, at("n1", "2", "y"), at("n3", "2", "y")}, "held"},
		{"equal only later", digests{at("n1", "1", "x"), at("n2", "1", "y"), at("n1", "2", "z"), at("n2", "2", "z")}, "replicas-agree/diverged"},
	} {
		var s opstest.Story
		for i := range c.digests {
			s.Log(history.Event{Replica: &c.digests[i]})
		}
		if got := s.Outcome(t, Checker()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
