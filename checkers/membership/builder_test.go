package membership_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
)

const sec = time.Second

// The rules of a Raft group, of gossip beside Raft, of a registry and of a ring.
var (
	raft = history.Rules{Deadline: 30 * sec, Window: 6 * sec, Poll: sec, Patience: sec / 4, ServingAdmits: true,
		Layers: []history.Layer{{Name: "raft"}}}
	gossip = history.Rules{Deadline: 120 * sec, Window: 35 * sec, Poll: sec, Patience: sec / 4, EvictsUnreachable: true,
		Layers: []history.Layer{{Name: "lan", KeepsDead: true}, {Name: "raft", Kinds: []string{"server"}, Observers: []string{"server"}}}}
	registry = history.Rules{Deadline: 30 * sec, Window: 6 * sec, Poll: sec, ServingAdmits: true,
		Layers: []history.Layer{{Name: "machines"}}}
	ring = history.Rules{Deadline: 120 * sec, Window: 35 * sec, Poll: sec, Layers: []history.Layer{{Name: "ring"}}}
)

// run writes a history of a cluster that is correct except for its quirks.
type run struct {
	history.History
	monitor *membership.Monitor
	now     time.Duration
	healed  time.Duration
	steps   int

	// members is what every node lists, and running who is polled.
	members []history.Member
	running []history.Identity
	boots   map[string]int
	kinds   map[string]string
	leader  string
	term    uint64
	quirks  []quirk
}

// quirk changes an observation of the given nodes, or of all, during a span of time.
type quirk struct {
	from, to time.Duration
	nodes    []string
	edit     edit
}

type edit func(*history.Event)

const forever = time.Hour

func member(node string) history.Member {
	return history.Member{ID: "id-" + node, Name: node, Addr: "10.0.0." + node[1:], Status: history.Alive, Role: history.Voter}
}

func identity(node string, m history.Member) history.Identity {
	return history.Identity{Node: node, Kind: "server", Name: m.Name, ID: m.ID, Addr: m.Addr}
}

// boot starts n1 to nN, led by n1, and lets them run for a moment.
func boot(rules history.Rules, nodes int) *run {
	r := &run{monitor: membership.NewMonitor(rules), boots: map[string]int{}, kinds: map[string]string{}, leader: "id-n1", term: 2}
	r.Header.Rules = rules
	r.log(history.Event{Phase: history.PhaseBoot})
	for i := range nodes {
		r.join(fmt.Sprint("n", i+1))
	}
	r.log(history.Event{Phase: history.PhaseFaults})
	r.wait(3 * sec)
	return r
}

func (r *run) log(e history.Event) {
	e.Index, e.Time = len(r.Events), r.now
	r.Events = append(r.Events, e)
	r.monitor.Observe(e)
}

func (r *run) step(s history.Step) {
	r.steps++
	s.ID = r.steps
	begin := s
	begin.Outcome = history.Begin
	r.log(history.Event{Step: &begin})
	r.log(history.Event{Step: &s})
}

// change logs a step's claim, and leaves what the nodes list alone.
func (r *run) change(action history.Action, node string, m history.Member, outcome history.Outcome) {
	m.Status = ""
	r.step(history.Step{Verb: string(action), Outcome: outcome, Change: &history.Change{Action: action, Node: node, Member: m}})
}

func (r *run) join(node string) { r.joinAs(identity(node, member(node)), member(node)) }

func (r *run) joinAs(id history.Identity, m history.Member) {
	r.change(history.Add, id.Node, m, history.OK)
	r.start(id)
	r.members = append(r.members, m)
}

func (r *run) start(id history.Identity) {
	r.boots[id.Node]++
	id.Boot, r.kinds[id.ID] = r.boots[id.Node], id.Kind
	r.running = append(r.running, id)
	r.log(history.Event{Identity: &id})
}

// clone starts a node with the ID of another.
func (r *run) clone(node, of string) {
	id := identity(node, member(node))
	id.ID, id.CloneOf = member(of).ID, of
	r.start(id)
}

func (r *run) exit(x history.Exit) {
	x.Process, x.Boot = "server", r.boots[x.Node]
	r.running = slices.DeleteFunc(r.running, func(id history.Identity) bool { return id.Node == x.Node })
	r.log(history.Event{Exit: &x})
}

func (r *run) kill(node string) { r.exit(history.Exit{Node: node, Permit: "killed"}) }

func (r *run) restart(node string) { r.start(identity(node, member(node))) }

func (r *run) unlist(node string) {
	r.members = slices.DeleteFunc(r.members, func(m history.Member) bool { return m.ID == member(node).ID })
}

// remove takes a member out for good, and gives everyone time to see it.
func (r *run) remove(node string) {
	r.kill(node)
	r.change(history.Remove, node, member(node), history.OK)
	r.unlist(node)
	r.wait(3 * sec)
}

// during applies an edit between two times that count from now.
func (r *run) during(from, to time.Duration, e edit, nodes ...string) {
	r.quirks = append(r.quirks, quirk{r.now + from, r.now + to, nodes, e})
}

func (r *run) always(e edit, nodes ...string) { r.during(0, forever, e, nodes...) }

// stall has the machine stall, ending at a time that counts from now.
func (r *run) stall(at, length time.Duration) {
	r.quirks = append(r.quirks, quirk{from: r.now + at, to: r.now + at + length})
}

func (r *run) wait(d time.Duration) {
	for end := r.now + d; r.now < end; {
		r.poll()
	}
}

func (r *run) poll() {
	rules := r.Header.Rules
	r.now += rules.Poll
	began := r.now - time.Millisecond
	for _, q := range r.quirks {
		if q.edit == nil && q.from == r.now {
			r.log(history.Event{Stall: &history.Stall{Length: q.to - q.from}})
		}
	}
	for _, id := range r.running {
		for _, layer := range rules.Layers {
			if len(layer.Observers) == 0 || slices.Contains(layer.Observers, id.Kind) {
				r.observe(id.Node, history.Event{View: r.view(id.Node, layer, began)})
			}
		}
		r.observe(id.Node, history.Event{Serve: &history.Serve{Node: id.Node, Began: began}})
	}
}

func (r *run) view(node string, layer history.Layer, began time.Duration) *history.View {
	v := &history.View{Observer: node, Layer: layer.Name, Began: began}
	for _, m := range r.members {
		if layer.Name != "raft" {
			m.Role = ""
		}
		if len(layer.Kinds) == 0 || slices.Contains(layer.Kinds, r.kinds[m.ID]) {
			v.Members = append(v.Members, m)
		}
	}
	if layer.Name == "raft" {
		v.Leader, v.Term = r.leader, r.term
	}
	return v
}

func (r *run) observe(node string, e history.Event) {
	for _, q := range r.quirks {
		if q.edit != nil && q.from <= r.now && r.now < q.to && (len(q.nodes) == 0 || slices.Contains(q.nodes, node)) {
			q.edit(&e)
		}
	}
	if e != (history.Event{}) {
		r.log(e)
	}
}

func (r *run) heal() {
	r.log(history.Event{Phase: history.PhaseHeal})
	r.log(history.Event{Phase: history.PhaseSettle})
	r.healed = r.now
}

func (r *run) final() { r.log(history.Event{Phase: history.PhaseFinal}) }

// settle heals, and waits as the harness does.
func (r *run) settle() {
	r.heal()
	for !r.monitor.Settled(r.now) {
		r.poll()
	}
	r.final()
}

// sitOut heals, and waits for the deadline and the window however calm it is.
func (r *run) sitOut() {
	r.heal()
	r.wait(r.Header.Rules.Deadline + r.Header.Rules.Window)
	r.final()
}

func (r *run) check() checkers.Report {
	r.log(history.Event{End: &history.End{}})
	return membership.Checker().Check(context.Background(), &r.History)
}

func inLayer(layer string, change func(*history.View)) edit {
	return func(e *history.Event) {
		if e.View != nil && (layer == "" || e.View.Layer == layer) {
			change(e.View)
		}
	}
}

func alters(layer, node string, change func(*history.Member)) edit {
	return inLayer(layer, func(v *history.View) {
		for i := range v.Members {
			if v.Members[i].ID == member(node).ID {
				change(&v.Members[i])
			}
		}
	})
}

func status(layer, node string, s history.Status) edit {
	return alters(layer, node, func(m *history.Member) { m.Status = s })
}

func role(node string, role history.Role) edit {
	return alters("raft", node, func(m *history.Member) { m.Role = role })
}

func omits(layer, node string) edit {
	return inLayer(layer, func(v *history.View) {
		v.Members = slices.DeleteFunc(v.Members, func(m history.Member) bool { return m.ID == member(node).ID })
	})
}

func adds(layer string, m history.Member, s history.Status) edit {
	m.Status = s
	return inLayer(layer, func(v *history.View) { v.Members = append(v.Members, m) })
}

func follows(leader string, term uint64) edit {
	return inLayer("raft", func(v *history.View) { v.Leader, v.Term = leader, term })
}

func noAnswer(e *history.Event) {
	if e.View != nil {
		e.View.Members, e.View.Error = nil, "timed out"
	}
}

func unobserved(e *history.Event) { *e = history.Event{} }

func refuses(reason string) edit {
	return func(e *history.Event) {
		if e.Serve != nil {
			e.Serve.Error = reason
		}
	}
}

// scenario is a history and the report that it must give. Properties that it
// does not name must hold.
type scenario struct {
	name  string
	rules history.Rules
	nodes int
	play  func(*run)
	// leads is the property/kind of the one finding that follows from no other.
	leads, summary string
	// symptoms are the other broken properties.
	symptoms  []string
	undecided []string
	notes     []string
}

func verify(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			r := boot(sc.rules, sc.nodes)
			sc.play(r)
			report := r.check()
			sc.verifyFindings(t, r, report.Findings)
			lead, _, _ := strings.Cut(sc.leads, "/")
			for _, p := range report.Properties {
				want := checkers.Held
				if p.Name == lead || slices.Contains(sc.symptoms, p.Name) {
					want = checkers.Broken
				} else if slices.Contains(sc.undecided, p.Name) {
					want = checkers.Undecided
				}
				if p.Status != want || p.Detail == "" {
					t.Errorf("%s is %s (%s), want %s", p.Name, p.Status, p.Detail, want)
				}
			}
			for _, name := range slices.Concat(sc.symptoms, sc.undecided) {
				if statusOf(report, name) == "" {
					t.Errorf("%s was left out", name)
				}
			}
			if !slices.Equal(report.Notes, sc.notes) {
				t.Errorf("notes are %q, want %q", report.Notes, sc.notes)
			}
		})
	}
}

func (sc scenario) verifyFindings(t *testing.T, r *run, findings []checkers.Finding) {
	t.Helper()
	if sc.leads == "" || len(findings) == 0 {
		if sc.leads != "" || len(findings) > 0 {
			t.Errorf("findings are %+v, want %q", findings, sc.leads)
		}
		return
	}
	lead := findings[0]
	if got := lead.Property + "/" + lead.Kind; got != sc.leads || lead.FollowsFrom != "" {
		t.Errorf("%s leads (following %q), want %s", got, lead.FollowsFrom, sc.leads)
	}
	if sc.summary != "" && lead.Summary != sc.summary {
		t.Errorf("summary:\n got %s\nwant %s", lead.Summary, sc.summary)
	}
	for i, f := range findings {
		if i > 0 && f.FollowsFrom != lead.Property {
			t.Errorf("%s follows from %q, want %s", f.Property, f.FollowsFrom, lead.Property)
		}
		if f.Table == nil || len(f.Nodes) == 0 || len(f.Evidence) == 0 || slices.Max(f.Evidence) >= len(r.Events) || f.From > f.To {
			t.Errorf("incomplete finding: %+v", f)
		}
	}
}

func statusOf(report checkers.Report, property string) checkers.Status {
	for _, p := range report.Properties {
		if p.Name == property {
			return p.Status
		}
	}
	return ""
}
