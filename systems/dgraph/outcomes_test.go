package dgraph

import (
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems/internal/servertest"
	"github.com/sunder-harness/sunder/workloads"
)

func TestACompareAndSetIsUnknownOnlyOnceItsCommitIsSent(t *testing.T) {
	type answers = []servertest.Answer
	refusal := func(message string) servertest.Answer {
		return servertest.Answer{Status: 200, Body: `{"errors":[{"message":"` + message + `"}]}`}
	}
	holdsOne, late := servertest.Answer{Status: 200, Body: `{"data":{"q":[{"value":"1"}]}}`}, refusal("context deadline exceeded")
	for name, c := range map[string]struct {
		version string
		answers answers
		want    history.Outcome
	}{
		"committed":                  {"v1.0.7", answers{holdsOne, {Status: 200, Body: `{"data":{}}`}}, history.OK},
		"the node is down":           {"v1.0.7", nil, history.Fail},
		"the query times out":        {"v1.0.7", answers{late}, history.Fail},
		"the query is cut off":       {"v1.0.7", answers{servertest.HangUp}, history.Fail},
		"the write before the query": {"v1.0.4", answers{late}, history.Fail},
		"aborted":                    {"v1.0.7", answers{holdsOne, refusal("Transaction has been aborted. Please retry.")}, history.Fail},
		"not ready":                  {"v1.0.7", answers{holdsOne, refusal("Please retry again, server is not ready to accept requests")}, history.Fail},
		"the commit times out":       {"v1.0.7", answers{holdsOne, late}, history.Unknown},
		"the zero is gone":           {"v1.0.7", answers{holdsOne, refusal("rpc error: code = Unavailable desc = transport is closing")}, history.Unknown},
		"the commit is cut off":      {"v1.0.7", answers{holdsOne, servertest.HangUp}, history.Unknown},
		"a server error":             {"v1.0.7", answers{holdsOne, {Status: 500}}, history.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			node := servertest.HTTP(t, c.answers...)
			node.Node.Kind, node.Node.Version = server, c.version
			client := new(adapter).Connect(node)
			defer func() { _ = client.Close() }()
			if _, err := client.(workloads.Register).CompareAndSet(t.Context(), "k", "1", "2"); workloads.OutcomeOf(err) != c.want {
				t.Errorf("%v makes it %s, want %s", err, workloads.OutcomeOf(err), c.want)
			}
		})
	}
}
