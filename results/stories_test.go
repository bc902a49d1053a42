package results

import (
	"flag"
	"html"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
)

var pagesDir = flag.String("pages", "", "keep the made-up runs and their index in this `folder`, to look at")

var raftRules = history.Rules{Deadline: sec(10), Window: sec(5), Poll: sec(0.5), Patience: sec(1), Layers: []history.Layer{{Name: "raft"}}}

// stuckLeaving cuts off n4 and n5. Afterwards n5 lists n4 as leaving, for good.
// The heal is at 72.2 s, and the deadline at 192.2 s.
func stuckLeaving() *script {
	s := newScript("consul", "stuck-leaving", 5, history.Rules{
		Deadline: sec(120), Window: sec(35), Poll: sec(1), Patience: sec(1), EvictsUnreachable: true,
		Layers: []history.Layer{{Name: "gossip", KeepsDead: true}, {Name: "raft"}},
	})
	s.startAll()
	s.partition(12, 71.9, "cut n4 and n5 from n1, n2 and n3", "n4", "n5")
	s.observe(227.4, func(at float64, v *history.View) {
		cutOff := v.Observer == "n4" || v.Observer == "n5"
		switch split := at > 18 && at < 80; {
		case v.Observer == "n2" && at > 40 && at < 45:
			v.Error = "context deadline exceeded"
		case v.Layer == "raft" && split && cutOff:
			v.Leader = ""
		case v.Layer == "raft" && split && at > 28:
			v.Members = v.Members[:3]
		case v.Layer == "gossip" && split && cutOff:
			v.Members[0].Status, v.Members[1].Status, v.Members[2].Status = history.Down, history.Down, history.Down
		case v.Layer == "gossip" && split:
			v.Members[3].Status, v.Members[4].Status = history.Left, history.Left
		case v.Layer == "gossip" && v.Observer == "n5" && at > 90:
			v.Members[3].Status = history.Leaving
		}
	})
	s.load(72, func(at float64, op *history.Op) {
		if at > 12 && op.Node >= "n4" {
			op.Outcome, op.Error = history.Fail, "No cluster leader"
		}
	})
	s.chatter(228)
	s.logs = append(s.logs, logLine{"n5", 90.9, "[WARN] serf: received a leave intent for n4"})
	s.finish(72, 227.5)
	return s
}

// staleRead isolates n3, which goes on answering reads.
func staleRead() *script {
	s := newScript("etcd", "stale-read", 3, raftRules)
	s.startAll()
	s.partition(5, 9, "cut n3 from n1 and n2", "n3")
	s.observe(18, func(at float64, v *history.View) {
		if v.Observer == "n3" && at > 6 && at < 9.5 {
			v.Leader = ""
		}
	})
	var frozen string
	s.load(12, func(at float64, op *history.Op) {
		switch {
		case at < 5.06:
			frozen = op.Value
		case at > 9 || op.Node != "n3":
		case op.F == history.Read:
			op.Value = frozen
		default:
			op.Outcome, op.Error = history.Unknown, "context deadline exceeded"
		}
	})
	s.chatter(19)
	s.finish(12, 18)
	return s
}

// clonedID starts three nodes with one ID. They agree that there is one machine.
func clonedID() *script {
	rules := raftRules
	rules.ServingAdmits, rules.Layers = true, []history.Layer{{Name: "registry"}}
	s := newScript("fleet", "cloned-machine-id", 3, rules)
	s.members[1].ID, s.members[2].ID = s.members[0].ID, s.members[0].ID
	s.startAll()
	s.observe(20, func(_ float64, v *history.View) { v.Members = v.Members[2:] })
	s.chatter(20)
	s.finish(4, 20)
	return s
}

// healthy survives a partition, the loss of its leader from 10 s to 14 s, and a
// fault of a kind that the page has never heard of.
func healthy() *script {
	s := newScript("etcd", "", 3, raftRules)
	s.startAll()
	s.partition(4, 7, "cut n2 from n1 and n3", "n2")
	s.fault(10, 14, history.Step{Verb: "kill", Text: "kill n1, the leader", Nodes: []string{"n1"}})
	s.add(10.02, history.Event{Exit: &history.Exit{Node: "n1", Process: "etcd", Boot: 1, Signal: "killed", Permit: "kill"}})
	s.boot(14.02, 0, 2)
	s.fault(17, 20, history.Step{Verb: "gremlin", Text: "let a gremlin into n3", Nodes: []string{"n3"}})
	s.step(21, history.Step{Verb: "kill", Text: "kill a learner", Plan: 9, Fault: true, Outcome: history.Skipped})
	away := func(at float64, node string) bool { return node == "n1" && at > 10 && at < 15 }
	s.observe(28.9, func(at float64, v *history.View) {
		switch {
		case away(at, v.Observer):
			v.Error = "connection refused"
		case v.Observer == "n2" && at > 5 && at < 7.4, at > 10 && at < 11.5:
			v.Leader = ""
		case at > 10:
			v.Leader, v.Term = s.members[2].ID, 3
		}
	})
	s.load(22, func(at float64, op *history.Op) {
		switch {
		case away(at, op.Node):
			op.Outcome, op.Error = history.Fail, "connection refused"
		case op.Node == "n2" && at > 4 && at < 7.4, at > 10 && at < 11.5:
			op.Outcome, op.Error = history.Unknown, "context deadline exceeded"
		}
	})
	s.chatter(29)
	s.finish(22, 29)
	return s
}

// cutShort is healthy up to 12 s, and then has the given end, or none.
func cutShort(end *history.End) *script {
	s := healthy()
	s.events = slices.DeleteFunc(s.events, func(e history.Event) bool { return e.Time > sec(12) })
	s.logs = slices.DeleteFunc(s.logs, func(l logLine) bool { return l.at > 12 })
	if end != nil {
		s.add(12, history.Event{End: end})
	}
	return s
}

func crashed() *script {
	s := cutShort(&history.End{})
	s.add(11.9, history.Event{Exit: &history.Exit{Node: "n2", Process: "etcd", Boot: 1, Code: 2, Tail: []string{"panic: tocommit(9) is out of range", "", "goroutine 71 [running]:"}}})
	return s
}

func neverStarted() *script {
	s := newScript("etcd", "", 3, raftRules)
	s.events = nil
	s.add(0.4, history.Event{End: &history.End{Error: "n1 would not start:\nflag provided but not defined: -snapshot"}})
	return s
}

func empty() *script {
	s := newScript("etcd", "", 3, raftRules)
	s.events = nil
	return s
}

var stories = []struct {
	name    string
	script  func() *script
	verdict checkers.Verdict
	// tells is what the page must say without JavaScript.
	tells []string
}{
	{"stuck leaving", stuckLeaving, checkers.Violation, []string{
		"n5 still lists n4 as leaving", "consul/no-stuck-member/stuck-leaving", "cut n4 and n5 from n1, n2 and n3 for 60.0 s",
		"n5 alive alive alive leaving alive", "sunder run ", "sunder check ", "No cluster leader fail 1,200",
	}},
	{"stale read", staleRead, checkers.Violation, []string{"No order explains these operations on k1", "p2 on n3 read", "partition cut n3 from n1 and n2"}},
	{"cloned ID", clonedID, checkers.Violation, []string{"n1, n2 and n3 share the ID", "No client sent an operation"}},
	{"healthy", healthy, checkers.Pass, []string{
		"and 3 faults.", "partition 1 1 0 0 kill 1 1 1 0 gremlin 1 1 0 0", "The longest write outage was 1.5 s", "kill n1, the leader 4.0 s 1.5 s",
	}},
	{"crash", crashed, checkers.Violation, []string{"etcd on n2 exited with code 2, unplanned panic: tocommit(9) is out of range"}},
	{"interrupted", func() *script { return cutShort(&history.End{Interrupted: true}) }, checkers.Inconclusive, []string{
		"the run was interrupted", "kill n1, the leader", "linearizability held", "roster undecided",
	}},
	{"killed controller", func() *script { return cutShort(nil) }, checkers.Inconclusive, []string{"the history has no end record", "cut n2 from n1 and n3"}},
	{"never started", neverStarted, checkers.Error, []string{"n1 would not start", "flag provided but not defined: -snapshot"}},
	{"no events", empty, checkers.Inconclusive, []string{"the history has no end record"}},
}

var notText = regexp.MustCompile(`(?s)<style>.*?</style>|<script.*?</script>|<[^>]*>`)

// pageText is what a page says without JavaScript.
func pageText(t testing.TB, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	expect.NoError(t, err)
	return strings.Join(strings.Fields(html.UnescapeString(notText.ReplaceAllString(string(page), " "))), " ")
}

func wantAll(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in:\n%.6000s", part, got)
		}
	}
}

func TestEveryKindOfRunTellsItsStory(t *testing.T) {
	out := *pagesDir
	if out == "" {
		out = t.TempDir()
	}
	for i, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			s := story.script()
			s.header.Started = s.header.Started.Add(time.Duration(i) * 19 * time.Hour)
			f, r := s.save(t, out)
			if r.Verdict != story.verdict {
				t.Errorf("the verdict is %s: %+v", r.Verdict, r.Judgement)
			}
			wantAll(t, pageText(t, f.ReportPath()), story.tells...)
		})
	}
	runs, err := Find(out)
	expect.NoError(t, err)
	expect.NoError(t, WriteIndex(out+"/index.html", runs))
	wantAll(t, pageText(t, out+"/index.html"), "4 with a violation, 1 with an error, 3 inconclusive, 1 passed", "4 signatures")
}
