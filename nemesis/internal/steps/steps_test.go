//go:build linux

package steps_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

// onServers runs a scenario on real etcd or Consul.
func onServers(t *testing.T, scenario string) outcome {
	t.Helper()
	t.Parallel()
	return outcomeOf(t, sundertest.Run(t, scenario, harness.Options{Systems: []systems.System{etcd.System(), consul.System()}}))
}

func TestAStepThatDidNothingRulesOutAPass(t *testing.T) {
	for step, reason := range map[string]string{
		"{start: n2}": "n2 is running already",
		"{wait: {log: never-printed, within: 1s}}":                        "no log line matched",
		"{delay: {nodes: n2, by: 100ms, ports: 9999}, for: 1s}":           "met no packet",
		"{partition: {cut: n2, ports: 9999, by: reset}, for: 1s}":         "met no packet",
		"{partition: {cut: n2, from: clients, ports: 9999}, for: 1s}":     "met no packet",
		"{delay: {from: clients, to: n2, by: 1ms, ports: 9999}, for: 1s}": "met no packet",
	} {
		t.Run(step, func(t *testing.T) {
			standIn{}.run(t, "steps: [{pause: n1, for: 1s}, "+step+"]").want(t, checkers.Inconclusive, reason)
		})
	}
}

func TestEachOfTwoCutsOnALinkMeetsItsPackets(t *testing.T) {
	onServers(t, "system: etcd\nsteps: [{partition: n1}, {partition: {cut: n1, by: reset}, for: 2s}]").want(t, checkers.Pass, "")
}

func TestALastFaultIsHeld(t *testing.T) {
	o := standIn{}.run(t, "steps: [{wait: 1s}, {partition: {cut: n1, from: clients}}]")
	o.want(t, checkers.Pass, "")
	if from, to := o.inForce(t, 2); to-from < 2500*time.Millisecond {
		t.Errorf("the fault lasted %v", to-from)
	}
}

// With one of five members down, etcd 3.5 refuses a learner although it has a quorum.
func TestARefusalIsAFindingIfTheStepMustSucceed(t *testing.T) {
	const scenario = "system: etcd\nnodes: 5\nworkload: none\nsteps: [{kill: follower}, {join: {role: learner}, must: succeed}]\nversion: "
	t.Run("refused", func(t *testing.T) {
		o := onServers(t, scenario+"3.5.21")
		o.want(t, checkers.Violation, "")
		if f := o.Findings[0]; f.Signature != "etcd/must-succeed/join-failed" || !strings.Contains(f.Summary, "unhealthy cluster") {
			t.Errorf("got %+v", f)
		}
	})
	t.Run("mended", func(t *testing.T) { onServers(t, scenario+"3.7.4").want(t, checkers.Pass, "") })
}

func TestMembersAreAnnouncedOneAtATime(t *testing.T) {
	// Without its strict check, etcd lets an operator announce a second voter and lose the quorum.
	const head = "system: etcd\nnodes: 1\nworkload: none\nset: {strict-reconfig-check: false}\nsteps: "
	for name, steps := range map[string]string{
		"in one step":  "[{start: 2 new}]",
		"in two steps": "[{join: 1, background: true}, {join: 1}]",
	} {
		t.Run(name, func(t *testing.T) {
			o := onServers(t, head+steps)
			o.want(t, checkers.Pass, "")
			var announced string
			for _, e := range o.events {
				switch s := e.Step; {
				case e.Serve != nil && e.Serve.Error == "" && e.Serve.Node == announced, s != nil && s.Verb == "await" && s.Outcome == history.OK && s.Nodes[0] == announced:
					announced = ""
				case s == nil || s.Verb != "announce":
				case announced != "" && announced != s.Nodes[0]:
					t.Fatalf("%s was announced before %s served", s.Nodes[0], announced)
				default:
					announced = s.Nodes[0]
				}
			}
		})
	}
}

func TestTwoChangesTogetherLeaveAQuorum(t *testing.T) {
	o := onServers(t, "system: etcd\nworkload: none\nsteps: [{remove: n1, background: true}, {remove: n2}]")
	o.want(t, checkers.Inconclusive, "has no quorum without n1 and n2")
}
