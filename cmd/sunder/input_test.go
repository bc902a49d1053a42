package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// untouchedStandIn is a runtime that fails the test if it is asked for nodes.
type untouchedStandIn struct {
	cluster.Runtime
	t *testing.T
}

func (untouchedStandIn) Available(context.Context) error { return nil }

func (r untouchedStandIn) Create(context.Context, cluster.Spec) (cluster.Network, error) {
	r.t.Error("nodes were asked for")
	return nil, io.EOF
}

// call runs a command in this process.
func call(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	p := program()
	p.Runtimes = []cluster.Runtime{untouchedStandIn{local.New(), t}}
	var out, errs strings.Builder
	return p.Run(t.Context(), args, strings.NewReader(stdin), &out, &errs), out.String(), errs.String()
}

func TestBadInputExitsTwoBeforeAnythingStarts(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"system.yaml":  "# a slip\nsystem: ectd\n",
		"node.yaml":    "system: etcd\nsteps:\n  - kill: n9\n",
		"setting.yaml": "system: etcd\nset:\n  read: serialisable\n",
		"steps.yaml":   "system: etcd\nsteps:\n" + strings.Repeat("- heal\n", plan.MaxSteps+1),
		"spares.yaml":  "system: etcd\nsteps:\n" + strings.Repeat("- join: 1\n", plan.MaxNodes),
		"expect.yaml":  "system: etcd\nexpect: linearisability\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]string{
		"rnu etcd":                           `the nearest is "run"`,
		"-v run etcd":                        "-v must follow the command",
		"--version 3.5.0 run etcd":           "--version must follow the command",
		"check node.yaml --report node.yaml": "node.yaml is not a page that sunder drew",
		"check node.yaml --report .":         ". is not a page that sunder drew",
		"run":                                "an argument is missing",
		"run etcd consul":                    "one argument too many",
		"run etdc":                           `"etcd"`,
		"run missing.yaml":                   "no such file",
		"run system.yaml":                    `system.yaml:2: unknown system "ectd"`,
		"run node.yaml":                      `node.yaml:3: kill: unknown node "n9"`,
		"run setting.yaml":                   `setting.yaml:3: unknown value of read "serialisable": did you mean "serializable"?`,
		"run expect.yaml":                    `expect.yaml:2: unknown property`,
		"run etcd --nemisis kill":            `did you mean "--nemesis"?`,
		"run etcd --nemesis partiton":        `did you mean "partition"?`,
		"run etcd --nemesis drain --nodes 1": "give more --nodes",
		"run etcd --workload regster":        `did you mean "register"?`,
		"run etcd --runtime lokal":           `"local"`,
		"run etcd --nodes 0":                 "at least one server",
		"run etcd --nodes 64":                "1 to 63 nodes",
		"run spares.yaml":                    "at most 63, spares included",
		"run steps.yaml":                     "at most 10000 steps",
		"completion csh":                     `unknown shell "csh"`,
		"run etcd --nodes many":              "not a number of nodes",
		"run etcd --nodes 2,3":               "two numbers for one kind",
		"run etcd --nodes server=3,Server=5": "two numbers for one kind",
		"run etcd --seed":                    "needs a value",
		"run etcd --seed x":                  "invalid value",
		"run etcd --rate -1":                 "cannot be negative",
		"run etcd --repeat 0":                "at least 1",
		"run etcd --time-limit soon":         "not a duration",
		"run etcd --version latest":          "latest",
		"run etcd --set raed=serializable":   `"read"`,
		"run etcd --set read":                "KEY=VALUE",
		"run etcd --binary nowhere":          "nowhere",
		"run etcd --control":                 "no control",
		"run etcd --max-outage 0":            "more than 0",
		"run etcd --runtime local --image x": "cannot run an --image",
		"run etcd-stale-read --nemesis kill": "has its own",
		"check nowhere":                      "no such file",
		"check . --model registre":           "register",
		"check . --consistency serial":       "the levels are strict-serializable,",
		"run etcd --consistency serial":      "the levels are strict-serializable,",
		"check node.yaml":                    "node.yaml",
		"list fault":                         `did you mean "faults"?`,
		"list points":                        "SYSTEM|BINARY",
		"list points etdc":                   `"etcd"`,
		"list points /dev/null":              "not a regular file",
		"list points ./nowhere":              "no such file",
		"list faults --all":                  "only to sunder list points",
		"export .":                           ".",
		"report .":                           ".",
		"serve nowhere":                      "nowhere",
	} {
		if code, stdout, stderr := call(t, "", strings.Fields(line)...); code != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("sunder %s: exit %d, %q, %q; want %q", line, code, stdout, stderr, want)
		}
	}
	if _, err := os.Stat(harness.DefaultOut); err == nil {
		t.Error("a run folder was made")
	}
}

func TestBuiltInScenariosAndTheirControlsAreValid(t *testing.T) {
	p := program()
	files, _ := filepath.Glob("../../scenarios/*.yaml")
	_, listed, _ := call(t, "", "list")
	for _, path := range files {
		file, err := p.Scenarios.Open(filepath.Base(path))
		if err != nil {
			t.Fatal(err)
		}
		sc, err := plan.Parse(path, file, nemesis.Kinds())
		if err != nil {
			t.Fatal(err)
		}
		variants := []*plan.Scenario{sc}
		// A scenario that is expected to pass needs no control.
		if len(sc.Expect) > 0 || sc.Control != nil {
			control, err := sc.Controlled()
			if err != nil {
				t.Fatal(err)
			}
			variants = append(variants, control)
		}
		for _, variant := range variants {
			if _, err := harness.Prepare(variant, harness.Options{Systems: p.Systems, Runtime: p.Runtimes[0]}); err != nil {
				t.Error(err)
			}
		}
		if about, _, _ := strings.Cut(strings.Join(strings.Fields(sc.Comment), " "), ". "); about == "" || !strings.Contains(listed, about) {
			t.Errorf("%s is not described in sunder list", path)
		}
	}
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
}

func TestCheckReadsStandardInputAndKeepsEscapesOffTheTerminal(t *testing.T) {
	const history = `{:process 0 :type :invoke :f :write :value "a"}
{:process 0 :type :ok :f :write :value "a"}
{:process 1 :type :invoke :f :read}
{:process 1 :type :ok :f :read :value "` + "\x1b[2J\xff" + `"}
`
	page := filepath.Join(t.TempDir(), "page.html")
	code, stdout, stderr := call(t, history, "check", "-", "--report", page)
	if code != 1 || !strings.Contains(stdout, "[2J") || strings.ContainsRune(stdout, '\x1b') || strings.Contains(stdout, "\xff") {
		t.Errorf("exit %d, %q, %q", code, stdout, stderr)
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "linearizability") {
		t.Errorf("the page does not tell the finding: %v", err)
	}
}
