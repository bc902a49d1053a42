//go:build linux

package steps_test

import (
	"math"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

func TestANodeServesNothingFromTheFirstFaultToTheLastHeal(t *testing.T) {
	const long, inside = "for: 4s, background: true", "for: 1s, when: 1s"
	const short, outlasting = "for: 2s, background: true", "for: 3s, when: 1s"
	for name, steps := range map[string][2]string{
		"a pause in a pause":          {"pause: n1, " + long, "pause: n1, " + inside},
		"a pause after a pause":       {"pause: n1, " + short, "pause: n1, " + outlasting},
		"a kill in a pause":           {"pause: n1, " + long, "kill: n1, " + inside},
		"a kill that outlasts it":     {"pause: n1, " + short, "kill: n1, " + outlasting},
		"a stop in a kill":            {"kill: n1, " + long, "stop: n1, " + inside},
		"a kill after a stop":         {"stop: n1, " + short, "kill: n1, " + outlasting},
		"starving in a pause":         {"pause: n1, " + long, "starve: n1, " + inside},
		"a clock jump in a pause":     {"pause: n1, " + long, "clock-jump: {nodes: n1, by: 1h}, " + inside},
		"one process in a pause":      {"pause: n1, " + long, "pause: {nodes: n1, process: server}, " + inside},
		"a kill in one of a process":  {"kill: {nodes: n1, process: server}, " + long, "kill: n1, " + inside},
		"a pause in one of a process": {"pause: {nodes: n1, process: server}, " + long, "pause: n1, " + inside},
	} {
		t.Run(name, func(t *testing.T) {
			o := standIn{role: "supervise"}.run(t, "steps: [{wait: 1s}, {"+steps[0]+"}, {"+steps[1]+"}]")
			o.want(t, checkers.Pass, "")
			from, first := o.inForce(t, 2)
			_, second := o.inForce(t, 3)
			to := max(first, second)
			if count := o.served("n1", from, to); count > 0 {
				t.Errorf("n1 served %d operations between %v and %v", count, from, to)
			}
			if o.served("n1", 0, from) == 0 || o.served("n1", to, math.MaxInt64) == 0 {
				t.Error("n1 did not serve both before and after")
			}
		})
	}
}

func TestAFaultOnANodeThatIsStoppingDoesNotStartIt(t *testing.T) {
	const restart = "{restart: {nodes: n1, down: 2s}, id: restart, background: true}"
	for _, verb := range []string{"kill", "stop"} {
		t.Run(verb, func(t *testing.T) {
			fault := "{" + verb + ": {nodes: n1, process: server}, when: {during: restart, part: stop}, for: 100ms}"
			o := standIn{role: "linger"}.run(t, "steps: ["+restart+", "+fault+"]")
			o.want(t, checkers.Pass, "")
			o.inForce(t, 2) // the fault was not skipped
			start := slices.IndexFunc(o.events, func(e history.Event) bool {
				return e.Step != nil && e.Step.Verb == "start" && e.Step.Parent != 0
			})
			boot := slices.IndexFunc(o.events, func(e history.Event) bool {
				return e.Identity != nil && e.Identity.Node == "n1" && e.Identity.Boot == 2
			})
			if start < 0 || boot < start {
				t.Errorf("n1 came back at event %d, and the restart started it at event %d", boot, start)
			}
		})
	}
}

func TestAFaultOnOneProcessLeavesTheOthersAlone(t *testing.T) {
	for verb, exits := range map[string][]string{"pause": nil, "stutter": nil, "kill": {"sidecar"}, "stop": {"sidecar"}} {
		t.Run(verb, func(t *testing.T) {
			o := standIn{}.run(t, "max-outage: 20s\nsteps: [{"+verb+": {nodes: n1, process: sidecar}, for: 3s}]")
			o.want(t, checkers.Pass, "")
			if from, to := o.inForce(t, 1); o.served("n1", from, to) == 0 {
				t.Error("the server of n1 served nothing")
			}
			if got := o.exits("n1"); !slices.Equal(got, exits) {
				t.Errorf("%q exited, and not %q", got, exits)
			}
		})
	}
}

func TestANodeThatAnswersUnderAFaultIsAnError(t *testing.T) {
	// This view is the same whatever becomes of the server.
	deaf := standIn{view: "run: [stand-in, members]"}
	for _, verb := range []string{"pause", "kill"} {
		t.Run(verb, func(t *testing.T) {
			deaf.run(t, "steps: [{"+verb+": n2, for: 20s}]").want(t, checkers.Error, "step 1 ("+verb+" n2) did not silence n2")
		})
	}
	t.Run("not under a fault on one process", func(t *testing.T) {
		deaf.run(t, "steps: [{pause: {nodes: n2, process: server}, for: 2s}]").want(t, checkers.Pass, "")
	})
}
