package availability

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/internal/stall"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

const (
	second = time.Second
	limit  = 2 * second
	tick   = 100 * time.Millisecond
)

// story writes the history of a cluster whose clients write at every tick.
type story struct {
	history.History
	now   time.Duration
	boots map[string]int
	// via are the nodes that have a client.
	via []string
}

func begin(voters int) *story {
	s := &story{boots: map[string]int{}}
	s.Header = history.Header{MaxOutage: limit, Rules: history.Rules{Window: 4 * second, Patience: second}}
	for i := range voters {
		name := fmt.Sprint("n", i+1)
		s.Header.Nodes = append(s.Header.Nodes, name)
		s.step(history.Step{Verb: "start", Change: &history.Change{Action: history.Add, Node: name, Member: history.Member{Name: name, Role: history.Voter}}})
		s.start(name)
	}
	s.via = s.Header.Nodes
	return s
}

func (s *story) log(e history.Event) {
	e.Index, e.Time = len(s.Events), s.now
	s.Events = append(s.Events, e)
}

func (s *story) start(node string) {
	s.boots[node]++
	s.log(history.Event{Identity: &history.Identity{Node: node, Name: node, Boot: s.boots[node]}})
}

func (s *story) exit(node string) {
	s.log(history.Event{Exit: &history.Exit{Node: node, Boot: s.boots[node]}})
}

func (s *story) step(step history.Step) int {
	step.ID = len(s.Events) + 1
	for _, outcome := range []history.Outcome{history.Begin, history.OK} {
		logged := step
		logged.Outcome = outcome
		s.log(history.Event{Step: &logged})
	}
	return step.ID
}

func (s *story) fault(verb string, nodes ...string) int {
	return s.step(history.Step{Verb: verb, Fault: true, Lasts: true, Nodes: nodes})
}

// cut takes links as "n1>n2".
func (s *story) cut(links ...string) int {
	step := history.Step{Verb: "partition", Fault: true, Lasts: true}
	for _, link := range links {
		from, to, _ := strings.Cut(link, ">")
		step.Links = append(step.Links, history.Link{From: from, To: to})
	}
	return s.step(step)
}

func (s *story) heal(id int) { s.step(history.Step{Verb: "heal", Undoes: id}) }

func (s *story) send(node string, f history.Func, outcome history.Outcome, takes time.Duration) {
	id := int64(len(s.Events))
	s.log(history.Event{Op: &history.Op{ID: id, Node: node, F: f, Outcome: history.Begin}})
	s.now += takes
	s.log(history.Event{Op: &history.Op{ID: id, Node: node, F: f, Outcome: outcome}})
}

func (s *story) write(outcome history.Outcome, length time.Duration) {
	for until := s.now + length; s.now < until; s.now += tick {
		for _, node := range s.via {
			s.send(node, history.Write, outcome, 0)
		}
	}
}

// lists logs a view in which n3 has a role, beside the voters n1 and n2.
func (s *story) lists(role history.Role) {
	s.log(history.Event{View: &history.View{Observer: "n2", Members: []history.Member{
		{Name: "n1", Role: history.Voter}, {Name: "n2", Role: history.Voter}, {Name: "n3", Role: role},
	}}})
}

func (s *story) fail() { s.write(history.Fail, 5*second) }

func (s *story) judge(t *testing.T) checkers.Report { return check(t.Context(), &s.History) }

func TestWhatCountsAsAnOutage(t *testing.T) {
	const held, broken, undecided = checkers.Held, checkers.Broken, checkers.Undecided
	during := func(verb string, nodes ...string) func(*story) {
		return func(s *story) { id := s.fault(verb, nodes...); s.fail(); s.heal(id) }
	}
	// n1 leads, and writes fail until the step ends.
	atPoint := func(effect history.Effect, nodes ...string) func(*story) {
		return func(s *story) {
			s.log(history.Event{View: &history.View{Observer: "n3", Leader: "n1"}})
			step := history.Step{ID: len(s.Events), Effect: effect, Nodes: nodes, Lasts: effect == history.PointArmed}
			begin, end := step, step
			begin.Outcome, end.Outcome = history.Begin, history.OK
			s.log(history.Event{Step: &begin})
			s.fail()
			s.log(history.Event{Step: &end})
		}
	}
	cut := func(via string, links ...string) func(*story) {
		return func(s *story) { s.via = strings.Fields(via); id := s.cut(links...); s.fail(); s.heal(id) }
	}
	for _, c := range []struct {
		name string
		play func(*story)
		want checkers.Status
	}{
		{"a calm cluster", (*story).fail, broken},
		{"a short one", func(s *story) { s.write(history.Fail, second) }, held},
		{"one slow write", func(s *story) { s.send("n1", history.Write, history.OK, 3*second) }, broken},
		{"one node down", func(s *story) { s.exit("n1"); s.fail() }, broken},
		{"two nodes down", func(s *story) { s.exit("n1"); s.exit("n2"); s.fail(); s.start("n1") }, held},
		{"after they are back", func(s *story) { s.exit("n1"); s.exit("n2"); s.start("n1"); s.fail() }, broken},
		{"one paused", during("pause", "n1"), broken},
		{"two paused", during("pause", "n1", "n2"), held},
		{"a breakpoint that waits", atPoint(history.PointArmed, "n1"), broken},
		{"a stalled follower", atPoint(history.NodeStalled, "n2"), broken},
		{"two stalled followers", atPoint(history.NodeStalled, "n2", "n3"), held},
		{"a stalled leader", atPoint(history.NodeStalled, "n1"), held},
		{"after a stall", func(s *story) { s.step(history.Step{Effect: history.NodeStalled, Nodes: []string{"n1"}}); s.fail() }, broken},
		{"a slow node", during("starve", "n1"), held},
		{"a full disk", during("disk-full", "n1"), held},
		{"a fault of one's own", during("gremlin", "n1"), held},
		{"after a delay", func(s *story) { s.heal(s.fault("delay", "n1")); s.fail() }, broken},
		{"one node cut off", cut("n2", "n1>n2", "n1>n3"), broken},
		{"one-way cuts all round", cut("n1 n2 n3", "n1>n2", "n2>n3", "n3>n1"), held},
		{"clients only at the cut node", cut("n1", "n1>n2", "n1>n3"), undecided},
		{"clients on the bridge", cut("n2", "n1>n3"), broken},
		{"clients at one end of it", cut("n1", "n1>n3"), undecided},
		{"all clients cut off", cut("n1 n2 n3", "clients>n1", "clients>n2", "clients>n3"), held},
		{"one quorum after another", func(s *story) {
			for _, node := range s.via {
				s.exit(node)
				s.write(history.Fail, 1500*time.Millisecond)
				s.start(node)
			}
		}, held},
		{"a fourth voter that never started", func(s *story) {
			s.step(history.Step{Verb: "announce", Change: &history.Change{Action: history.Add, Node: "n4", Member: history.Member{Name: "n4", Role: history.Voter}}})
			s.exit("n1")
			s.fail()
			s.start("n1")
		}, held},
		{"a voter that is listed without a vote", func(s *story) {
			s.lists(history.Learner)
			s.exit("n1")
			s.fail()
		}, held},
		{"a voter that the system itself demoted", func(s *story) {
			s.Header.Rules.EvictsUnreachable = true
			s.lists(history.Voter)
			s.lists(history.Learner)
			s.exit("n1")
			s.fail()
		}, broken},
		{"a newcomer that has not got its vote yet", func(s *story) {
			s.Header.Rules.EvictsUnreachable = true
			s.lists(history.Learner)
			s.exit("n1")
			s.fail()
		}, held},
		{"an operator's error", func(s *story) { s.step(history.Step{Verb: "wipe", OperatorError: "wiped"}); s.fail() }, held},
		{"nobody tried", func(s *story) { s.now += 5 * second }, undecided},
		{"two tries far apart", func(s *story) { s.write(history.Fail, tick); s.now += 5 * second; s.write(history.Fail, tick) }, undecided},
		{"stuck in a read between two tries", func(s *story) {
			s.write(history.Fail, tick)
			s.send("n1", history.Read, history.Unknown, 5*second)
			s.write(history.Fail, tick)
		}, broken},
		{"a stall", func(s *story) {
			s.write(history.Fail, second)
			s.log(history.Event{Stall: &history.Stall{Length: second}})
			s.fail()
		}, undecided},
		{"a hiccup", func(s *story) { s.fail(); s.log(history.Event{Stall: &history.Stall{Length: second / 2}}) }, broken},
	} {
		s := begin(3)
		s.fail() // while the cluster forms
		s.write(history.OK, 3*second)
		c.play(s)
		s.write(history.OK, second)
		if r := s.judge(t); r.Properties[0].Status != c.want || (len(r.Findings) > 0) != (c.want == broken) {
			t.Errorf("%s: got %+v, want %s", c.name, r, c.want)
		}
	}
}

func TestNoPassWithoutWrites(t *testing.T) {
	reads, unfinished, sliver := begin(3), begin(3), begin(3)
	sliver.write(history.OK, second)
	sliver.fault("delay", "n1")
	sliver.fail()
	sliver.write(history.OK, second)
	reads.send("n1", history.Read, history.OK, second)
	unfinished.write(history.OK, second)
	unfinished.write(history.Fail, 1500*time.Millisecond)
	for _, s := range []*story{reads, unfinished, sliver} {
		if p := s.judge(t).Properties[0]; p.Status != checkers.Undecided {
			t.Errorf("got %+v", p)
		}
	}
	if reads.Header.MaxOutage = 0; len(reads.judge(t).Properties) > 0 {
		t.Error("judged without a limit")
	}
}

// hasQuorum tries every set of nodes.
func hasQuorum(nodes, down, links []string) bool {
	for choice := range set(1 << len(nodes)) {
		ok := choice.size() > len(nodes)/2
		for a := range choice.all {
			for b := range choice.all {
				ok = ok && !slices.Contains(down, nodes[a]) && !slices.Contains(links, nodes[a]+">"+nodes[b])
			}
		}
		if ok {
			return true
		}
	}
	return false
}

// A stand-in cluster takes writes whenever it has a quorum, after an election.
// It must never be blamed, unless it has been told to hang once.
func TestRandomFaults(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s := begin(1 + rng.IntN(7))
		nodes, hangs := s.Header.Nodes, seed%2 == 0
		var hung stall.Span
		s.write(history.OK, second)
		for round := range 6 {
			var down, links []string
			for _, a := range nodes {
				if rng.IntN(5) == 0 {
					down = append(down, a)
				}
				for _, b := range nodes {
					if a != b && rng.IntN(8) == 0 {
						links = append(links, a+">"+b)
					}
				}
			}
			paused, cut := s.fault("pause", down...), s.cut(links...)
			s.write(history.Fail, time.Duration(rng.IntN(9))*tick)
			if hasQuorum(nodes, down, links) {
				s.write(history.OK, second)
			} else {
				s.fail()
			}
			s.heal(paused)
			s.heal(cut)
			s.write(history.Fail, time.Duration(rng.IntN(9))*tick)
			s.write(history.OK, tick)
			if hangs && round == 3 {
				hung.From = s.now
				s.fail()
				hung.To = s.now - tick
				s.write(history.OK, tick)
			}
		}
		switch r := s.judge(t); {
		case !hangs && r.Properties[0].Status != checkers.Held:
			t.Fatalf("seed %d: %+v", seed, r)
		case hangs && (len(r.Findings) != 1 || cmp.Or(r.Findings[0].From-hung.From, r.Findings[0].To-hung.To) != 0):
			t.Fatalf("seed %d: it hung at %v, and got %+v", seed, hung, r)
		}
	}
}

func TestAWriteNeedsAQuorumOfEveryGroup(t *testing.T) {
	down := func(nodes ...string) func(*story) {
		return func(s *story) { id := s.fault("pause", nodes...); s.fail(); s.heal(id) }
	}
	cut := func(links ...string) func(*story) {
		return func(s *story) { id := s.cut(links...); s.fail(); s.heal(id) }
	}
	for name, c := range map[string]struct {
		play func(*story)
		want checkers.Status
	}{
		"all are up":                        {(*story).fail, checkers.Broken},
		"one zero of three is away":         {down("z1"), checkers.Broken},
		"two are away":                      {down("z1", "z2"), checkers.Held},
		"a zero is cut from all":            {cut("z1>z2", "z1>z3", "z1>n1", "z1>n2", "z1>n3"), checkers.Broken},
		"a possible leader is cut from one": {cut("n1>z1"), checkers.Held},
		"a server is cut from all":          {cut("n1>n2", "n1>n3", "n1>z1", "n1>z2", "n1>z3"), checkers.Broken},
	} {
		s := begin(3)
		s.Header.Rules.Groups = []history.Group{{Name: "servers", Kinds: []string{""}}, {Name: "zeros", Kinds: []string{"zero"}}}
		for _, zero := range []string{"z1", "z2", "z3"} {
			s.Header.Nodes = append(s.Header.Nodes, zero)
			s.step(history.Step{Verb: "start", Change: &history.Change{Action: history.Add, Node: zero, Member: history.Member{Name: zero}}})
			s.log(history.Event{Identity: &history.Identity{Node: zero, Name: zero, Kind: "zero", Boot: 1}})
		}
		s.write(history.OK, 3*second)
		c.play(s)
		s.write(history.OK, second)
		if r := s.judge(t); r.Properties[0].Status != c.want {
			t.Errorf("%s: got %+v, want %s", name, r, c.want)
		}
	}
}
