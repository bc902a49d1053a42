package imported

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
)

// publicFile reads from the folder of histories that Porcupine, Knossos and elle-cli
// test with. They are not in the repository, as they have licences of their own.
func publicFile(t testing.TB, path string) []byte {
	t.Helper()
	dir := os.Getenv("SUNDER_HISTORIES")
	if dir == "" {
		t.Skip("needs other projects' histories: set SUNDER_HISTORIES, as CONTRIBUTING.md says")
	}
	data, err := os.ReadFile(filepath.Join(dir, path))
	if err != nil {
		t.Fatalf("SUNDER_HISTORIES: %v", err)
	}
	return data
}

type publicHistory struct {
	path, model, consistency string
	exit, ops                int
	data                     []byte
}

func publicHistories(t testing.TB) []publicHistory {
	t.Helper()
	table := publicFile(t, "verdicts.tsv")
	var rows []publicHistory
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(line, "\t")
		row := publicHistory{path: cells[0], model: cells[1]}
		var err error
		if row.exit, err = strconv.Atoi(cells[3]); err != nil {
			t.Fatal(err)
		}
		// The table gives exit 2 for the models that came after it. They owe the stated verdict.
		if slices.Contains([]string{"list-append", "rw-register", "bank"}, row.model) {
			row.exit = map[string]int{"valid": 0, "invalid": 1}[cells[2]]
			_, row.consistency, _ = strings.Cut(cells[5], "--consistency-models ")
		}
		if row.ops, err = strconv.Atoi(cells[4]); err != nil {
			t.Fatal(err)
		}
		if row.path == "elle-cli/jepsen/bank.json" {
			// The table miscounts: the file has as many invocations as bank.edn.
			row.ops = 321
		}
		row.data = publicFile(t, row.path)
		rows = append(rows, row)
	}
	return rows
}

func exitCode(r Result, err error) int {
	if err != nil {
		return 2
	}
	return checkers.Combine("jepsen", r.Report).Verdict.ExitCode()
}

func TestPublicHistories(t *testing.T) {
	for _, row := range publicHistories(t) {
		r, err := Check(t.Context(), bytes.NewReader(row.data), Options{Model: row.model, Consistency: row.consistency, Draw: true})
		if got := exitCode(r, err); got != row.exit {
			t.Errorf("%s: exit %d, want %d: %+v, %v", row.path, got, row.exit, r.Report, err)
			continue
		}
		if ops := r.OK + r.Fail + r.Unknown; err == nil && ops != row.ops {
			t.Errorf("%s: %d operations, want %d", row.path, ops, row.ops)
		}
		for _, f := range r.Report.Findings {
			t.Logf("%s: %s, %d operations: %s", row.path, f.Kind, len(f.Witness), f.Summary)
			if len(f.Witness) == 0 || len(f.Witness) > 12 {
				t.Errorf("%s: the witness has %d operations", row.path, len(f.Witness))
			}
			for _, w := range f.Witness {
				if e := r.History.Events[w.Index]; e.Op.Process != w.Process || e.Time != w.Call || e.Op.Key != w.Key {
					t.Errorf("%s: the witness %+v is drawn as %+v", row.path, w, e.Op)
				}
			}
		}
	}
}

// Without a model, a file gets the same answer or is refused, never another verdict.
func TestPublicHistoriesWithoutModel(t *testing.T) {
	for _, row := range publicHistories(t) {
		r, err := Check(t.Context(), bytes.NewReader(row.data), Options{})
		want := row.exit
		if row.model == "counter" {
			// These have no read, and could as well be sets.
			want = 2
		}
		if got := exitCode(r, err); got != want {
			t.Errorf("%s: exit %d as %q, want %d: %v", row.path, got, r.Model, want, err)
		}
	}
}
