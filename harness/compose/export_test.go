//go:build linux

package compose

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/custom"
)

const toy = `programs: [{name: toy, command: ./toy}]
processes: [{run: [toy]}]
files: [{path: toy.conf, from: toy.conf}]
serve: GET :80/
views: [{ask: "GET :80/members", members: members, name: name}]
`

// newExport describes a system in a folder, and readies its export to a folder below that.
func newExport(t *testing.T, system string, o harness.Options) (e *Export, home string, err error) {
	t.Helper()
	home = t.TempDir()
	// It is never run, and only has to be a program.
	program, err := os.ReadFile("/bin/sh")
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{"toy.yaml": []byte(system), "toy.conf": []byte("size 1\n"), "toy": program, "python3": program, "driver.sh": []byte("#!/bin/sh\n")} {
		if err := os.WriteFile(filepath.Join(home, name), content, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if o.Agent == "" {
		o.Agent = "/bin/sh"
	}
	e, err = New(filepath.Join(home, "out"), &plan.Scenario{System: filepath.Join(home, "toy.yaml")}, o, "")
	return e, home, err
}

func written(t *testing.T, o harness.Options, seen Evidence) (home string, files map[string]string) {
	t.Helper()
	e, home, err := newExport(t, toy, o)
	if err == nil {
		err = e.Write(t.Context(), seen)
	}
	if err != nil {
		t.Fatal(err)
	}
	files = map[string]string{}
	if err := filepath.WalkDir(e.dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, e.dir+"/")] = string(content)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return home, files
}

func holds(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestASystemFileGoesAlongAndNoPathDoes(t *testing.T) {
	home, files := written(t, harness.Options{}, Evidence{})
	for name, content := range files {
		if strings.Contains(content, home) {
			t.Errorf("%s names %s", name, home)
		}
	}
	holds(t, files[scenarioFile], "system: system/toy.yaml\n")
	holds(t, files["image/Dockerfile"], "FROM scratch\n")
	holds(t, files[bugFile], "had not been run", "Not measured.")
	if _, err := custom.Load(filepath.Join(home, "out", "system", "toy.yaml")); err != nil {
		t.Error(err)
	}
}

func TestAnImageIsBuiltUponAndRenamesTheResult(t *testing.T) {
	names := map[string]bool{}
	for _, image := range []string{"example.invalid/toy:1", "example.invalid/toy:2"} {
		_, files := written(t, harness.Options{Image: image}, Evidence{})
		holds(t, files["image/Dockerfile"], "FROM "+image+"\n")
		holds(t, files[manifestFile], `"in_image": "toy"`)
		_, rest, _ := strings.Cut(files["docker-compose.yml"], "image: ")
		names[strings.Fields(rest)[0]] = true
	}
	if len(names) != 2 {
		t.Errorf("Compose would take one image for the other: %v", names)
	}
}

func TestADriverIsBundledOrHasAnImageOrIsRefused(t *testing.T) {
	for driver, want := range map[string]struct {
		refusal, image string
		bundled        bool
	}{
		"run: [./toy]":                   {bundled: true},
		"run: [./toy], image: a":         {bundled: true, image: "a"},
		"run: [sh, driver.sh], image: a": {image: "a"},
		"run: [./driver.sh], image: a":   {image: "a"},
		"run: [sh, driver.sh]":           {refusal: "toy.yaml:6: an export cannot take sh from this machine: name an image"},
		"run: [./driver.sh]":             {refusal: "needs its interpreter: name an image"},
		"run: [./python3], image: a":     {refusal: "write python3, and name an image"},
		"run: [./toy.conf]":              {refusal: "not a Linux executable"},
		"run: [./absent]":                {refusal: "does not exist"},
		"run: [sh], image: 'a b'":        {refusal: "not the name of an image"},
	} {
		e, _, err := newExport(t, toy+"driver: {ports: [80], "+driver+"}\n", harness.Options{})
		switch {
		case (err != nil) != (want.refusal != "") || err != nil && !strings.Contains(err.Error(), want.refusal):
			t.Errorf("%s: got %v, want %q", driver, err, want.refusal)
		case err == nil && (e.controller.Image != want.image || (e.controller.Driver != "") != want.bundled):
			t.Errorf("%s: the controller is %+v", driver, e.controller)
		}
	}
}

func TestAFailedExportRemovesOnlyItsOwnFiles(t *testing.T) {
	e, _, err := newExport(t, toy, harness.Options{})
	if err != nil {
		t.Fatal(err)
	}
	mine := filepath.Join(e.dir, readmeFile)
	if err := cmp.Or(os.Mkdir(e.dir, 0o755), os.WriteFile(mine, []byte("mine"), 0o600)); err != nil {
		t.Fatal(err)
	}
	err = e.Write(t.Context(), Evidence{})
	left, _ := os.ReadDir(e.dir)
	if content, _ := os.ReadFile(mine); err == nil || len(left) != 1 || string(content) != "mine" {
		t.Errorf("got %v, and the folder holds %v with %q", err, left, content)
	}
}

func TestTheBugReportTellsTheRun(t *testing.T) {
	step := func(seconds time.Duration, s history.Step) history.Event {
		return history.Event{Time: seconds * time.Second, Step: &s}
	}
	finding := checkers.Finding{
		Property: "views-agree", Signature: "toy/views-agree/members-differ", Summary: "n1 lists <b>|",
		Table: &checkers.Table{Layer: "raft", Members: []string{"n2"}, Expected: []string{"absent"}, Rows: []checkers.Row{{Observers: []string{"n1"}, Cells: []string{"alive"}}}},
	}
	_, files := written(t, harness.Options{}, Evidence{
		Findings: []checkers.Finding{finding},
		History: &history.History{Events: []history.Event{
			step(0, history.Step{ID: 1, Outcome: history.Begin, Text: "start n1"}),
			step(2, history.Step{ID: 2, Plan: 1, Outcome: history.Begin, Text: "remove n2"}),
			step(2, history.Step{ID: 3, Plan: 1, Parent: 2, Outcome: history.Begin, Text: "a part"}),
			step(3, history.Step{ID: 2, Plan: 1, Outcome: history.Unknown, Error: "timed out"}),
			step(4, history.Step{ID: 4, Plan: 2, Outcome: history.Skipped, Text: "kill nobody"}),
			{Phase: history.PhaseHeal},
			step(5, history.Step{ID: 5, Outcome: history.Begin, Text: "start n3"}),
		}},
		Trials: []checkers.Judgement{
			{Verdict: checkers.Violation, Findings: []checkers.Finding{finding}}, {Verdict: checkers.Pass}, {Verdict: checkers.Inconclusive},
		},
	})
	holds(t, files[bugFile],
		`# toy: n1 lists \<b>\|`,
		"2. At 2.0 s, remove n2. (Outcome: unknown: timed out)\n3. At 5.0 s, start n3.\n",
		"all nodes list the same members",
		"| raft view of | n2 |\n|---|---|\n| expected | absent |\n| seen by n1 | alive |\n",
		"showed in 1 of 2 conclusive runs, out of 3",
	)
	holds(t, files[manifestFile], finding.Signature)
}
