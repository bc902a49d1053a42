package replicas

import (
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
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

func TestDigestsAmongFaultsOnlyDateADifference(t *testing.T) {
	story := func(early, late string) *opstest.Story {
		var s opstest.Story
		for i, digest := range []string{early, late} {
			point := []history.Phase{history.PhaseFaults, history.PhaseFinal}[i]
			s.Log(history.Event{Phase: point})
			s.Log(history.Event{Replica: &history.Replica{Node: "n1", Point: string(point), Digest: "x"}})
			if digest != "" {
				s.Log(history.Event{Replica: &history.Replica{Node: "n2", Point: string(point), Digest: digest}})
			}
		}
		return &s
	}
	if got := story("y", "x").Outcome(t, Checker()); got != "held" {
		t.Errorf("a difference that is gone at the end: %s", got)
	}
	if got := story("x", "").Outcome(t, Checker()); got == "held" {
		t.Error("early digests counted towards a pass")
	}
	for early, event := range map[string]int{"y": 1, "x": 4} {
		s := story(early, "y")
		if f := check(t.Context(), &s.History).Findings[0]; f.From != s.Events[event].Time || f.Evidence[0] != s.Events[event].Index {
			t.Errorf("with an early %s, the finding begins at event %d, and not %d", early, f.Evidence[0], event)
		}
	}
}
