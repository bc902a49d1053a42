package verbs_test

import (
	"context"
	"fmt"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
)

func (fakeAdapter) NamesOf(id history.Identity, _ int) []string {
	if id.Kind == "" {
		return []string{id.Node}
	}
	return []string{id.Node, id.Kind}
}

func (a *fakeAgent) SetNames(_ context.Context, names cluster.Names) error {
	defer a.lock()()
	a.names = names
	return nil
}

func (a *fakeAgent) BeginDNSFault(_ context.Context, f cluster.DNSFault) error {
	return a.mark(fmt.Sprint("dns ", f.ID), true)
}

// EndDNSFault says that only n1 makes queries.
func (a *fakeAgent) EndDNSFault(_ context.Context, id int) (queries int64, _ error) {
	if a.agents["n1"] == a {
		queries = 1
	}
	return queries, a.mark(fmt.Sprint("dns ", id), false)
}
