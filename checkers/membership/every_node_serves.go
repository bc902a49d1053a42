package membership

import (
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/text"
)

var everyNodeServes = property{
	name:         "every-node-serves",
	fromRequests: true,
	holds:        "every request through every member succeeded",
	problems:     notServing,
}

// mustServe is false for a member that may be a learner, which some systems
// keep from clients by design.
func (em *expectedMember) mustServe() bool { return !em.mayBe(history.Learner) }

func notServing(s *snapshot) []problem {
	var (
		problems []problem
		failing  []*node
	)
	for _, em := range s.up {
		switch n := em.holder; {
		case !em.running:
			down := problem{kind: "not-running", what: n.Node + " is not running", began: s.now, seen: s.now}
			down.cite(n.Node, n.exit.Index)
			problems = append(problems, down)
		case em.mustServe() && n.serves.count > 0 && !n.serving():
			failing = append(failing, n)
		}
	}
	stopped, never := split(failing, func(n *node) bool { return n.hasServed })
	if len(never) > 0 {
		problems = append(problems, failedRequests("never-served", never, singularOrPlural(len(never), "has", "have")+" yet to serve a request"))
	}
	if len(stopped) > 0 {
		problems = append(problems, failedRequests("stopped-serving", stopped, "cannot serve a request"))
	}
	return problems
}

// failedRequests quotes the error that most of the nodes give.
func failedRequests(kind string, nodes []*node, predicate string) problem {
	found := problem{kind: kind, transient: true}
	for _, n := range nodes {
		found.witness(n.Node, n.serves.last.Serve.Began, n.serves.last)
	}
	found.what = text.List(found.nodes) + " " + predicate
	byError := group(nodes, func(n *node) string { return n.serves.last.Serve.Error })
	quoted := byError[0][0]
	found.detail = ": " + text.Quote(quoted.serves.last.Serve.Error)
	found.fingerprint = fingerprint.Error(quoted.serves.last.Serve.Error)
	if len(byError) > 1 {
		found.detail = fmt.Sprintf("; %s fails with %s", quoted.Node, text.Quote(quoted.serves.last.Serve.Error))
	}
	return found
}
