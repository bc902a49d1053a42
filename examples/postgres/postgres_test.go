package postgres_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/results"
)

func TestMain(m *testing.M) { sundertest.Main(m) }

func need(t *testing.T) {
	if _, err := os.Stat("/usr/lib/postgresql/15/bin/postgres"); err != nil {
		t.Skip("needs the Debian package postgresql-15")
	}
	if exec.Command("/usr/bin/python3", "-c", "import psycopg2").Run() != nil {
		t.Skip("needs the Debian package python3-psycopg2")
	}
	t.Parallel()
}

func runFile(t *testing.T, name string) (results.Result, []string) {
	scenario, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	r := sundertest.Run(t, string(scenario), harness.Options{})
	var kinds []string
	for _, f := range r.Findings {
		kinds = append(kinds, f.Kind)
	}
	return r, kinds
}

func satisfies(r results.Result, level string) bool {
	return slices.ContainsFunc(r.Notes, func(note string) bool { return strings.HasSuffix(note, "satisfies is "+level) })
}

func TestReadCommittedBreaksSnapshotIsolation(t *testing.T) {
	need(t)
	r, kinds := runFile(t, "read-committed.yaml")
	if !slices.Contains(kinds, "G-single-item") || !satisfies(r, "strong-read-committed") {
		t.Errorf("found %q, with the notes %q", kinds, r.Notes)
	}
}

func TestRepeatableReadBreaksOnlySerializability(t *testing.T) {
	need(t)
	testkit.ShowsSometime(t, "write skew", func() bool {
		r, kinds := runFile(t, "repeatable-read.yaml")
		if len(kinds) > 0 && (!slices.Equal(kinds, []string{"G2-item"}) || !satisfies(r, "strong-snapshot-isolation")) {
			t.Errorf("found %q, with the notes %q", kinds, r.Notes)
		}
		return len(kinds) > 0
	})
}

func TestSerializablePassesThroughACrash(t *testing.T) {
	need(t)
	r := sundertest.Pass(t, "{system: postgres.yaml, concurrency: 6, time-limit: 5s, steps: [{kill: n1, when: 2s, for: 1s}]}", harness.Options{})
	if !slices.ContainsFunc(r.Properties, func(p checkers.Property) bool { return p.Name == "isolation" }) {
		t.Errorf("no transaction was judged: %+v", r.Properties)
	}
	if version := r.Servers[0].Version; !strings.HasPrefix(version, "v15.") {
		t.Errorf("the version is %s", version)
	}
}
