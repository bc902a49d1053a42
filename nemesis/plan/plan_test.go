package plan_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/servers"
)

func subjectOf(t rapid.TB, name string) plan.Subject {
	system := etcd.System()
	if name == "consul" {
		system = consul.System()
	}
	adapter, err := system.Configure(systems.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return nemesis.Subject(system, adapter)
}

func parse(text string) (*plan.Scenario, error) {
	return plan.Parse("s.yaml", strings.NewReader(text), nemesis.Kinds())
}

func generate(t *rapid.T, words ...plan.Word) (*plan.Scenario, func() []plan.Step) {
	sc := &plan.Scenario{
		System:    rapid.SampledFrom([]string{"etcd", "consul"}).Draw(t, "system"),
		Nodes:     plan.Nodes{"": rapid.IntRange(3, 9).Draw(t, "nodes")},
		Seed:      new(rapid.Int64().Draw(t, "seed")),
		TimeLimit: plan.Duration(time.Duration(rapid.IntRange(1, 300).Draw(t, "seconds")) * time.Second),
	}
	again := func() []plan.Step {
		steps, err := plan.Generate(sc, words, subjectOf(t, sc.System), nemesis.Kinds())
		if err != nil {
			t.Fatal(err)
		}
		return steps
	}
	sc.Steps = again()
	return sc, again
}

func TestGeneratedPlansAreValidRepeatableAndReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		choices := []plan.Word{plan.All, plan.Default, "membership", "identity", "drain", "partition", "clone", "wipe"}
		sc, again := generate(t, rapid.SliceOfN(rapid.SampledFrom(choices), 1, 3).Draw(t, "faults")...)
		if len(sc.Steps) == 0 || !reflect.DeepEqual(sc.Steps, again()) {
			t.Fatalf("the same seed gave another plan, or none:\n%s", sc.Marshal())
		}
		read, err := parse(string(sc.Marshal()))
		if err != nil {
			t.Fatalf("%v\n%s", err, sc.Marshal())
		}
		for i, step := range read.Steps {
			if want := sc.Steps[i]; !reflect.DeepEqual(step.Args, want.Args) || !reflect.DeepEqual(step.When, want.When) {
				t.Fatalf("step %d reads back as %+v, not %+v", i+1, step, want)
			}
		}
		if !bytes.Equal(read.Marshal(), sc.Marshal()) {
			t.Fatalf("wrote\n%s\nthen\n%s", sc.Marshal(), read.Marshal())
		}
		if _, err := plan.Validate(read, subjectOf(t, sc.System), nemesis.Kinds()); err != nil {
			t.Fatalf("%v\n%s", err, sc.Marshal())
		}
	})
}

func TestNoOperatorErrorUnlessNamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc, _ := generate(t, plan.All, "membership", "identity", "drain")
		for _, k := range nemesis.Kinds() {
			if k.OperatorError && slices.ContainsFunc(sc.Steps, func(s plan.Step) bool { return s.Verb == k.Verb }) {
				t.Fatalf("drew %s", k.Verb)
			}
		}
	})
}

func TestAnyTextSurvivesTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]{0,6}`), rapid.SampledFrom([]string{"3.10", "null", "~", "010", "yes"})).Draw(t, "text")
		sc := &plan.Scenario{System: "etcd", Set: plan.Settings{"k": text}, Require: []string{text}}
		read, err := parse(string(sc.Marshal()))
		if err != nil || read.Set["k"] != text || !slices.Equal(read.Require, sc.Require) {
			t.Fatalf("%v, %+v from\n%s", err, read, sc.Marshal())
		}
	})
}

const sample = `# Two followers go.
system: consul
version: 1.10
nodes: {server: 5, client: 1}
set:
  autopilot: {cleanup_dead_servers: false}
steps:
  - partition: {cut: 2 followers, ports: 8300, by: reset}
    as: pair
    id: cut
    for: 1m30s
  - kill: pair
    when: {log: "lost .* leader", on: n1}
  - heal
control:
  skip: cut
`

func TestScenariosAsPeopleSaveThem(t *testing.T) {
	want, err := parse(sample)
	if err != nil || want.Version != "1.10" || want.Set["autopilot.cleanup_dead_servers"] != "false" {
		t.Fatalf("%v, %+v", err, want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"byte-order mark": "\ufeff" + sample,
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":          utf16,
		"letter case":     strings.NewReplacer("partition", "Partition", "2 followers", "2 Followers", "steps", "STEPS", "n1", "N1").Replace(sample),
		"bare seconds":    strings.Replace(sample, "1m30s", "90", 1),
		"spaced seconds":  strings.Replace(sample, "1m30s", "90 s", 1),
		"an alias":        strings.NewReplacer("as: pair", "as: &p pair", "kill: pair", "kill: *p").Replace(sample),
		"a document mark": strings.Replace(sample, "system:", "---\nsystem:", 1),
	} {
		if got, err := parse(text); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !bytes.Equal(got.Marshal(), want.Marshal()) {
			t.Errorf("%s gives\n%s", name, got.Marshal())
		}
	}
}

func TestDamagedScenariosNeverPanic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(sample)).Draw(t, "from")
		to := rapid.IntRange(from, min(from+12, len(sample))).Draw(t, "to")
		sc, err := parse(sample[:from] + rapid.StringMatching(`[-:\[\]{}&*!|>"'#,?~ \na0]{0,4}`).Draw(t, "noise") + sample[to:])
		if err == nil {
			_, err = plan.Validate(sc, subjectOf(t, "consul"), nemesis.Kinds())
		}
		if err != nil && !strings.HasPrefix(err.Error(), "s.yaml") {
			t.Fatalf("the error names no file: %v", err)
		}
	})
}

func TestBadScenariosNameTheLineAndTheNearestWord(t *testing.T) {
	const head = "system: etcd\nnodes: 3\nsteps:\n"
	for text, want := range map[string]string{
		"system: etcd\nnode: 3\n":                                       `s.yaml:2: unknown key "node": did you mean "nodes"?`,
		head + "  - kil: n1\n":                                          `s.yaml:4: unknown step "kil": did you mean "kill"?`,
		head + "  - kill: n1\n    fro: 3s\n":                            `s.yaml:5: unknown key "fro": the nearest is "for"`,
		head + "  - partition: {cutt: n1}\n":                            `s.yaml:4: unknown key "cutt": did you mean "cut"?`,
		head + "  - wait: 1s\n  - kill: laeder\n":                       `s.yaml:5: kill: unknown node "laeder": did you mean "leader"?`,
		head + "  - kill: n4\n":                                         `s.yaml:4: kill: unknown node "n4"`,
		head + "  - kill: later\n  - pick: n1\n    as: later\n":         `s.yaml:4: kill: unknown node "later"`,
		head + "  - kill: n1\n    for: soon\n":                          `s.yaml:5: "soon" is not a duration`,
		head + "  - kill: n1\n    pause: n2\n":                          `s.yaml:5: a step has one verb`,
		head + "  - join: 1\n    for: 1s\n":                             `s.yaml:4: join: "for" applies only`,
		head + "  - pause: {nodes: n1, process: etdc}\n":                `s.yaml:4: pause: unknown process "etdc"`,
		head + "  - partition: ring\n":                                  `"ring" needs at least 4 nodes`,
		head + "  - partition: {links: [n1 n2]}\n":                      `is not a link`,
		head + "  - heal: nothing\n":                                    `unknown step id "nothing"`,
		head + "  - wait: {log: \"(\"}\n":                               `not a regular expression`,
		head + "  - restart: {nodes: n1, member-id: renew}\n":           `etcd cannot change a node's ID apart from its data`,
		head + "  - join: 9999999999\n":                                 `do not fit`,
		"system: consul\nnodes: 3\nsteps:\n  - join: {role: learner}\n": `s.yaml:4: join: consul cannot add or promote a learner`,
		"system: etcd\nnodes: 0\n":                                      `s.yaml:2: a run needs at least one server`,
		"nodes: 3\n":                                                    `names no system`,
		"format: 2\nnovel: 1\n":                                         `upgrade sunder`,
		"system: etcd\nset: " + strings.Repeat("[", 9999):               `nests deeper`,
		"system: etcd\n#" + strings.Repeat("x", 1<<20):                  `1 MiB`,
		"system: etcd\n---\nsystem: etcd\n":                             `this is a second`,
		"system: etcd\nsteps: &a [*a]\n":                                `s.yaml:2: `,
	} {
		sc, err := parse(text)
		if err == nil {
			_, err = plan.Validate(sc, subjectOf(t, sc.System), nemesis.Kinds())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestControl(t *testing.T) {
	sc, err := parse("system: etcd\nexpect: roster\nsteps:\n  - {kill: n1, id: a}\n  - {kill: n2, id: b}\n" +
		"control: {version: 3.6.0, set: {k: v}, skip: a, replace: [{pause: n3, id: b}]}\n")
	if err != nil {
		t.Fatal(err)
	}
	before := sc.Marshal()
	controlled, err := sc.Controlled()
	const want = "system: etcd\nversion: 3.6.0\nset: {k: v}\nsteps:\n  - pause: n3\n    id: b\n"
	if err != nil || string(controlled.Marshal()) != want || !bytes.Equal(before, sc.Marshal()) {
		t.Fatalf("%v:\n%s", err, controlled.Marshal())
	}
}

func TestNothingThatWasWrittenIsTakenForLeftOut(t *testing.T) {
	for text, want := range map[string]string{
		"---\n---\nsteps: [{kill: n1}]":                   "s.yaml:4: a file holds one YAML document",
		"...\nsteps: [{kill: n1}]":                        "s.yaml:3: a file holds one YAML document",
		"---\n# none\n...\n---\n- kill":                   "s.yaml:6: a file holds one YAML document",
		"steps:\n  - kill: n1\n    for: 0":                `s.yaml:4: "for" cannot be 0`,
		"steps:\n  - kill: n1\n    for:\n  - heal":        `s.yaml:4: "for" is empty`,
		"steps: [{kill: n1, for: ~}]":                     `"for" is empty`,
		"steps: [{kill: n1, when: null}]":                 `"when" is empty`,
		"steps: [{kill: {nodes: n1, process: ''}}]":       `"process" is empty`,
		"steps: [{join: 0}]":                              `"count" cannot be 0`,
		"steps: [{heal: []}]":                             `"steps" is empty`,
		"steps: [{wait: {log: x, within: 0s}}]":           `"within" cannot be 0`,
		"steps: [{partition: {cut: n1, ports: []}}]":      `"ports" is empty`,
		"steps: [{stutter: {nodes: n1, freeze: 0}}]":      `"freeze" cannot be 0`,
		"steps: [{join: 1, must: fail}]":                  `unknown value of "must"`,
		"steps: [{put: {may-fail: true}, must: succeed}]": "contradict",
		"max-outage:":   `"max-outage" is empty`,
		"max-outage: 0": `"max-outage" cannot be 0`,
		"boot: []":      `"boot" is empty`,
	} {
		sc, err := parse("system: etcd\n" + text + "\n")
		if err == nil {
			sc.Nodes = plan.Nodes{"": 3}
			_, err = plan.Validate(sc, subjectOf(t, "etcd"), nemesis.Kinds())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestZerosAndEmptyDocumentsThatDoNoHarmAreRead(t *testing.T) {
	sc, err := parse("%YAML 1.2\n---\n---\nsystem: etcd\nrate: 0\nseed: 0\ntime-limit: 0\nconcurrency: 0\nversion:\nset:\nexpect: []\nsteps:\n" +
		"  - {restart: {nodes: n1, down: 0}, when: 0s}\n  - wait: 0\n  - heal:\n---\n# the end\n...\n")
	if err != nil || len(sc.Steps) != 3 || *sc.Rate != 0 {
		t.Fatalf("%v, %+v", err, sc)
	}
	if _, err := parse(string(sc.Marshal())); err != nil {
		t.Errorf("%v in\n%s", err, sc.Marshal())
	}
}

// Plans that are shrunk side by side share their steps.
func TestValidationLeavesTheStepsAlone(t *testing.T) {
	const text = "{system: etcd, nodes: 3, steps: [{upgrade: 3.10}, {join: {version: V3.6}}, {restart: {nodes: n1, version: 3.6}}, {rolling-restart: {version: 3.6}}]}"
	sc, err := plan.Parse("shared.yaml", strings.NewReader(text), nemesis.Kinds())
	if err != nil {
		t.Fatal(err)
	}
	before := sc.Marshal()
	subject := plan.Subject{Kinds: []string{"server"}, Version: servers.Normalize, Lacks: func(plan.Ability) error { return nil }}
	layout, err := plan.Validate(sc, subject, nemesis.Kinds())
	if err != nil {
		t.Fatal(err)
	}
	if after := sc.Marshal(); string(after) != string(before) || !slices.Equal(layout.Versions, []string{"v3.10.0", "v3.6.0"}) {
		t.Errorf("the versions are %q, and the plan went from\n%s\nto\n%s", layout.Versions, before, after)
	}
}
