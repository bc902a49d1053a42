package results

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
)

// script writes a made-up run, in any order. Times are in seconds.
type script struct {
	header  history.Header
	members []history.Member
	events  []history.Event
	logs    []logLine
	steps   int
	ops     int64
}

type logLine struct {
	node string
	at   float64
	text string
}

func sec(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// newScript boots n1, n2 and so on, with faults allowed from 2 s.
func newScript(system, scenario string, nodes int, rules history.Rules) *script {
	s := &script{header: history.Header{
		Format: history.Format, Started: time.Date(2026, 3, 14, 2, 0, 0, 0, time.UTC), Sunder: "v0.1.0",
		System: system, Scenario: scenario, Runtime: "local", Seed: 42, Rules: rules,
		Servers: []history.Server{{Name: system, Version: "1.0.0", Source: "module", Digest: "sha256:5f3c"}},
	}}
	s.add(0, history.Event{Phase: history.PhaseBoot})
	s.add(2, history.Event{Phase: history.PhaseFaults})
	for i := 1; i <= nodes; i++ {
		s.header.Nodes = append(s.header.Nodes, fmt.Sprint("n", i))
		s.members = append(s.members, history.Member{
			ID: fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15), Name: fmt.Sprint("n", i), Addr: fmt.Sprint("10.0.0.", i), Role: history.Voter,
		})
	}
	return s
}

func (s *script) add(at float64, e history.Event) {
	e.Time = sec(at)
	s.events = append(s.events, e)
}

// step takes 50 ms, and returns its ID.
func (s *script) step(at float64, step history.Step) int {
	s.steps++
	step.ID, step.Outcome = s.steps, cmp.Or(step.Outcome, history.OK)
	begin := step
	begin.Outcome, begin.Probe = history.Begin, ""
	s.add(at, history.Event{Step: &begin})
	s.add(at+0.05, history.Event{Step: &step})
	return step.ID
}

func (s *script) startAll() {
	for i, node := range s.header.Nodes {
		s.step(0.1, history.Step{Verb: "start", Text: "start " + node, Nodes: []string{node}, Change: &history.Change{Action: history.Add, Node: node, Member: s.members[i]}})
		s.boot(0.12, i, 1)
	}
}

func (s *script) boot(at float64, i, boot int) {
	m := s.members[i]
	s.add(at, history.Event{Identity: &history.Identity{Node: s.header.Nodes[i], Name: m.Name, ID: m.ID, Addr: m.Addr, Boot: boot, Disk: i + 1, Version: "1.0.0"}})
}

// fault lasts from one time to another.
func (s *script) fault(from, to float64, step history.Step) {
	step.Plan, step.Fault, step.Lasts, step.Probe = s.steps-len(s.members)+1, true, true, "confirmed"
	s.step(to, history.Step{Verb: "heal", Text: "end: " + step.Text, Plan: step.Plan, Undoes: s.step(from, step)})
}

func (s *script) partition(from, to float64, text string, side ...string) {
	step := history.Step{Verb: "partition", Text: text, Nodes: side}
	for _, a := range side {
		for _, b := range s.header.Nodes {
			if !slices.Contains(side, b) {
				step.Links = append(step.Links, history.Link{From: a, To: b}, history.Link{From: b, To: a})
			}
		}
	}
	s.fault(from, to, step)
}

// observe polls every node. Each view is healthy, with n1 leading in "raft",
// until distort changes it; a view with an Error also fails to serve.
func (s *script) observe(until float64, distort func(at float64, v *history.View)) {
	last := map[string]string{}
	for at := 1.0; at < until; at += s.header.Rules.Poll.Seconds() {
		for _, node := range s.header.Nodes {
			serve := &history.Serve{Node: node, Began: sec(at)}
			for _, layer := range s.header.Rules.Layers {
				v := &history.View{Observer: node, Layer: layer.Name, Began: sec(at), Members: slices.Clone(s.members)}
				for i := range v.Members {
					if v.Members[i].Status = history.Alive; layer.Name != "raft" {
						v.Members[i].Role = ""
					}
				}
				if layer.Name == "raft" {
					v.Leader, v.Term = s.members[0].ID, 2
				}
				distort(at, v)
				if raw, _ := json.MarshalIndent(v.Members, "", "  "); v.Error != "" {
					serve.Error = v.Error
				} else if key := node + layer.Name; last[key] != string(raw) {
					v.Raw, last[key] = string(raw), string(raw)
				}
				if layer.Name == "raft" && v.Leader == "" {
					serve.Error = "no leader"
				}
				s.add(at+0.01, history.Event{View: v})
			}
			s.add(at+0.02, history.Event{Serve: serve})
		}
	}
}

// load sends requests to one correct register, 50 a second, through each node in
// turn. Where distort sets an Error, the request has no effect.
func (s *script) load(until float64, distort func(at float64, op *history.Op)) {
	s.header.Workloads = []string{"register"}
	random, value := rand.New(rand.NewPCG(1, 2)), ""
	for at := 2.0; at < until; at += 0.02 {
		s.ops++
		op := history.Op{ID: s.ops, Workload: "register", Process: int(s.ops) % len(s.members), Key: "k1", F: history.Read, Value: value, Outcome: history.OK}
		if op.Node = s.header.Nodes[op.Process]; random.IntN(2) == 0 {
			op.F, op.Value = history.Write, strconv.FormatInt(s.ops, 10)
		}
		distort(at, &op)
		took := 0.001 + 0.01*random.Float64()*random.Float64()
		if op.Outcome == history.Unknown {
			took, op.Process = 1, 100+int(s.ops)
		} else if op.Error == "" && op.F == history.Write {
			value = op.Value
		}
		begin := op
		begin.Outcome, begin.Error = history.Begin, ""
		s.add(at, history.Event{Op: &begin})
		s.add(at+took, history.Event{Op: &op})
	}
}

// chatter gives each node a line every second.
func (s *script) chatter(until float64) {
	for at := 0.2; at < until; at++ {
		for i, node := range s.header.Nodes {
			s.logs = append(s.logs, logLine{node, at + float64(i)/10, fmt.Sprintf("[INFO] agent: synced node info, index=%.0f", at*7)})
		}
	}
}

// finish heals, settles and ends the run.
func (s *script) finish(heal, final float64) {
	s.add(heal, history.Event{Phase: history.PhaseHeal})
	s.add(heal+0.2, history.Event{Phase: history.PhaseSettle})
	s.add(final, history.Event{Phase: history.PhaseFinal})
	s.add(final+1, history.Event{End: &history.End{}})
}

func (s *script) history() *history.History {
	slices.SortStableFunc(s.events, func(a, b history.Event) int { return cmp.Compare(a.Time, b.Time) })
	for i := range s.events {
		s.events[i].Index = i
	}
	return &history.History{Header: s.header, Events: s.events}
}

// save judges the run with the real checkers, and makes its folder in out.
func (s *script) save(t testing.TB, out string) (Folder, Result) {
	t.Helper()
	f, err := Create(out, cmp.Or(s.header.Scenario, s.header.System))
	expect.NoError(t, err)
	s.header.Run = f.Run()
	h := s.history()

	file, err := f.CreateHistory()
	expect.NoError(t, err)
	enc := json.NewEncoder(file)
	expect.NoError(t, enc.Encode(h.Header))
	for _, e := range h.Events {
		expect.NoError(t, enc.Encode(e))
	}
	expect.NoError(t, errors.Join(file.Close(), f.WriteScenario([]byte("system: "+s.header.System+"\n"))))

	slices.SortStableFunc(s.logs, func(a, b logLine) int { return cmp.Compare(a.at, b.at) })
	for _, node := range s.header.Nodes {
		logs := f.NodeLogs(node)
		for _, line := range s.logs {
			if line.node == node {
				logs.Write(s.header.System, sec(line.at), []byte(line.text))
			}
		}
		expect.NoError(t, logs.Close())
	}

	r := Summarize(f.Dir, h, checkers.Judge(context.Background(), h, linearizability.Registers(linearizability.Budget{}), membership.Checker()))
	expect.NoError(t, f.Save(h, r))
	return f, r
}
