// Package catalog checks a service catalog against the agents that feed it.
//
// A service is registered on an agent, which is the authority on it, and which copies it
// to the catalog at once or at its next full sync. So the catalog may lag by any amount
// during faults, and is compared with the agents only when the clients have stopped.
// At any time, two reads with one index must list the same, since a blocking query waits
// for the index to change.
//
// A listing is in an operation's parts: the key is "agent/service", and the value its state.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/stall"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property, and Workload that of the workload that it judges.
const (
	Property = "catalog"
	Workload = "services"
)

// Checker judges the services workload.
func Checker() checkers.Checker { return checkers.Func(check) }

type judge struct {
	ops.Findings
	events []history.Event
	rules  history.Rules
	heal   ops.Heal
	// matched says what the last comparison found equal, and doubt why one decided nothing.
	matched, doubt string
}

// A round is the closing requests that were sent before the final join, or those after it.
type round struct {
	first *ops.Op
	// catalog is the last read of the catalog, and agents the last listing of each agent, by its name.
	catalog *ops.Op
	agents  map[string]*ops.Op
}

func check(_ context.Context, h *history.History) checkers.Report {
	j := judge{Findings: ops.Findings{Property: Property}, events: h.Events, rules: h.Header.Rules, heal: ops.HealOf(h)}
	all, err := ops.Of(h, Workload)
	if err != nil {
		return j.Report("", err.Error())
	}
	for _, r := range roundsOf(all, ops.ClosingOf(h)) {
		j.compare(r)
	}
	if j.matched == "" {
		j.doubt = cmp.Or(j.doubt, "the catalog and the agents were not both read at the end")
	}
	reads := j.checkIndexes(all)
	registered := len(slices.DeleteFunc(all, func(op *ops.Op) bool { return op.F != history.Register || !op.OK() }))
	return j.Report(fmt.Sprintf("%s; %s agreed with their indexes", j.matched, text.Plural(reads, "read")),
		cmp.Or(j.doubt, ops.TooFew(registered, "service", "registered")))
}

func listing(op *ops.Op) map[string]string {
	states := map[string]string{}
	for _, p := range op.Parts {
		states[p.Key] = p.Value
	}
	return states
}

// differing returns the keys under which two listings differ, in order.
func differing(a, b map[string]string) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool { return a[key] == b[key] })
}

func state(s string) string { return cmp.Or(s, "absent") }

// checkIndexes finds a change that left the index as it was, and returns how many reads there were.
func (j *judge) checkIndexes(all []*ops.Op) (reads int) {
	first := map[int64]*ops.Op{}
	for _, op := range all {
		if op.F != history.ReadCatalog || !op.OK() {
			continue
		}
		reads++
		before := cmp.Or(first[op.Revision], op)
		first[op.Revision] = before
		was, now := listing(before), listing(op)
		if keys := differing(was, now); len(keys) > 0 {
			key := keys[0]
			j.Add("index-unchanged", fmt.Sprintf("%s found %s %s at %s, and %s had found it %s, both at index %d: a blocking query sleeps through that change",
				op.Who(), key, state(now[key]), ops.Seconds(op.To), before.Who(), state(was[key]), op.Revision), citeCatalog(op, key), citeCatalog(before, key))
		}
	}
	return reads
}

func citeCatalog(op *ops.Op, key string) ops.Cited {
	return op.Cite("read the catalog at index %d: %s is %s", op.Revision, key, state(listing(op)[key]))
}

func roundsOf(all []*ops.Op, closing ops.Closing) []*round {
	var rounds []*round
	for _, op := range all {
		if !closing.Has(op.Call) || !op.OK() {
			continue
		}
		if len(rounds) == 0 || !closing.Together(rounds[len(rounds)-1].first.Call, op.Call) {
			rounds = append(rounds, &round{first: op, agents: map[string]*ops.Op{}})
		}
		switch r := rounds[len(rounds)-1]; op.F {
		case history.ReadCatalog:
			r.catalog = op
		case history.ReadAgent:
			r.agents[op.Value] = op
		}
	}
	return rounds
}

func (j *judge) compare(r *round) {
	if r.catalog == nil || len(r.agents) == 0 {
		return
	}
	// waited is from when the clients had stopped, and the agents need their longest time between two syncs of it.
	waited := stall.Span{From: r.first.From, To: r.catalog.From}
	held, listed, overdue := map[string]string{}, listing(r.catalog), j.heal.Late(r.catalog)
	for _, agent := range r.agents {
		maps.Copy(held, listing(agent))
		overdue = overdue && waited.Length() >= agent.Term && j.heal.Stalls.Lost(waited) <= waited.Length()/4
	}
	running, outsiders := j.agentsAt(r.catalog.Call)
	keys := slices.DeleteFunc(differing(held, listed), func(key string) bool {
		return r.agents[path.Dir(key)] == nil && slices.Contains(outsiders, path.Dir(key))
	})
	for _, key := range keys {
		name := path.Dir(key)
		agent := r.agents[name]
		found := fmt.Sprintf("%s after the clients had stopped, %s is %s in the catalog", text.Span(waited.Length()), key, state(listed[key]))
		switch {
		case agent == nil && slices.Contains(running, name):
			j.doubt = "the catalog lists " + key + ", and that agent's own services were not read"
		case !overdue:
			j.doubt = found + ", which may be too soon for a sync, or due to a stall"
		case agent == nil:
			j.Add("ghost", found+", but no agent of that name runs", citeCatalog(r.catalog, key))
		default:
			kind := "out-of-date"
			if held[key] == "" {
				kind = "ghost"
			} else if listed[key] == "" {
				kind = "missing"
			}
			j.Add(kind, fmt.Sprintf("%s, but %s on its agent", found, state(held[key])), citeCatalog(r.catalog, key), agent.Cite("read the agent: %s is %s", key, state(held[key])))
		}
	}
	if len(keys) == 0 {
		j.matched = fmt.Sprintf("the catalog listed exactly the %s of %s", text.Plural(len(held), "service"), text.Plural(len(r.agents), "agent"))
	}
}

// agentsAt returns the names of the agents that ran at a position of the history. The outsiders among
// them run although they were removed. The cluster owes them nothing, and may list their services or not.
func (j *judge) agentsAt(position int) (running, outsiders []string) {
	names, members := map[string]string{}, membership.NewMonitor(j.rules)
	for _, e := range j.events[:position] {
		switch {
		case e.Identity != nil:
			names[e.Identity.Node] = e.Identity.Name
		case e.Exit != nil:
			delete(names, e.Exit.Node)
		}
		if e.Identity != nil || e.Step != nil {
			members.Observe(e)
		}
	}
	for node, name := range names {
		running = append(running, name)
		entries := slices.DeleteFunc(members.Roster(), func(en membership.Entry) bool { return en.Node != node })
		if len(entries) > 0 && !slices.ContainsFunc(entries, func(en membership.Entry) bool { return en.Presence == membership.Present }) {
			outsiders = append(outsiders, name)
		}
	}
	return running, outsiders
}
