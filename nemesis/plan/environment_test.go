package plan_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func validateStep(step string, subject plan.Subject) (*plan.Scenario, error) {
	sc, err := parse("system: etcd\nnodes: 3\nsteps:\n  - " + step + "\n")
	if err == nil {
		_, err = plan.Validate(sc, subject, nemesis.Kinds())
	}
	return sc, err
}

func TestEnvironmentFaultsAreDrawnValidAndReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc, _ := generate(t, "links", "clock", "disk", "cpu")
		read, err := parse(string(sc.Marshal()))
		if err == nil {
			_, err = plan.Validate(read, subjectOf(t, sc.System), nemesis.Kinds())
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, sc.Marshal())
		}
		for i, step := range read.Steps {
			if !reflect.DeepEqual(step.Args, sc.Steps[i].Args) {
				t.Fatalf("step %d reads back as %+v, not %+v", i+1, step.Args, sc.Steps[i].Args)
			}
		}
	})
}

func TestQuantitiesHaveOneSpelling(t *testing.T) {
	for step, want := range map[string]string{
		"throttle: {nodes: n1, rate: 1.5 mbit}": "1500kbit/s",
		"truncate: {nodes: n1, by: 4096}":       "by: 4KiB",
		"truncate: {nodes: n1, by: 1.5MB}":      "by: 1500kB",
		"loss: {nodes: n1, share: 0.50 %}":      "share: 0.5%",
		"clock-jump: {nodes: n1, by: -90}":      "-1m30s",
		"clock-jump: {nodes: n1, by: +1h}":      "by: 1h0m0s",
	} {
		sc, err := validateStep(step, subjectOf(t, "etcd"))
		if err != nil {
			t.Errorf("%s: %v", step, err)
		} else if got := string(sc.Marshal()); !strings.Contains(got, want) {
			t.Errorf("%s is written without %q:\n%s", step, want, got)
		}
	}
}

func TestBadEnvironmentFaultsAreRefused(t *testing.T) {
	for step, want := range map[string]string{
		"delay: n1":                                    `"by" must say`,
		"delay: {by: 1s}":                              "name the links in one way",
		"delay: {nodes: n1, to: n2, by: 1s}":           "name the links in one way",
		"delay: {nodes: n1, by: 1s, jitter: 2s}":       `"jitter" cannot`,
		"hold: {from: n1, to: clients}":                "only what clients send",
		"hold: {from: clients, protocol: udp}":         "no UDP",
		"loss: {nodes: n1, share: 0.5}":                "not a percentage",
		"loss: {nodes: n1, share: NaN%}":               "not a percentage",
		"throttle: {nodes: n1, rate: 1MB}":             "not a rate",
		"clock-jump: {nodes: n1, by: --1s}":            "not an offset",
		"clock-strobe: {nodes: n1, by: 1, every: 1ms}": "at least 10ms",
		"starve: {nodes: n1, share: 100%}":             "1% to 99%",
		"truncate: {nodes: n1, by: 1e30}":              "not a size",
		`flip-bits: {nodes: n1, file: "["}`:            "not a pattern",
		"disk-full: {nodes: n1, size: 1000GiB}":        "taken from memory",
	} {
		if _, err := validateStep(step, subjectOf(t, "etcd")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}

func TestWhatARuntimeLacksIsRefusedAndNotDrawn(t *testing.T) {
	ruledOut := errors.New("ruled out")
	for feature, step := range map[cluster.Feature]string{
		cluster.Shaping: "flap: n1", cluster.Duplicating: "duplicate: {nodes: n1, share: 5%}",
		cluster.Skewing: "clock-strobe: {nodes: n1, by: 1s}", cluster.Filling: "disk-full: n1",
	} {
		subject := nemesis.OnRuntime(subjectOf(t, "etcd"), func(f cluster.Feature) error {
			if f == feature || feature == cluster.Shaping && f == cluster.Duplicating {
				return ruledOut
			}
			return nil
		})
		if _, err := validateStep(step, subject); !errors.Is(err, ruledOut) {
			t.Errorf("%s: got %v", step, err)
		}
		sc := &plan.Scenario{Nodes: plan.Nodes{"": 3}, Seed: new(int64(1)), TimeLimit: plan.Duration(10 * time.Minute)}
		verb, _, _ := strings.Cut(step, ":")
		if _, err := plan.Generate(sc, plan.Words(verb), subject, nemesis.Kinds()); !errors.Is(err, ruledOut) {
			t.Errorf("--nemesis %s: got %v", verb, err)
		}
		var err error
		if sc.Steps, err = plan.Generate(sc, plan.Words(plan.All), subject, nemesis.Kinds()); err == nil {
			_, err = plan.Validate(sc, subject, nemesis.Kinds())
		}
		if err != nil {
			t.Errorf("all, where the runtime cannot %s: %v", feature, err)
		}
	}
}
