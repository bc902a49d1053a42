//go:build linux

package ssh_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cmd/cli"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/etcd"
)

// sunder runs the command line on etcd.
func sunder(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, said strings.Builder
	args = append(args, "--out", t.TempDir(), "--binary", os.Getenv(etcdVariable), "--json")
	code = cli.Program{Systems: []systems.System{etcd.System()}}.Run(t.Context(), args, nil, &out, &said)
	return code, out.String(), said.String()
}

// wantPass lets stalls of a busy machine leave a run inconclusive.
func wantPass(t *testing.T, args ...string) results.Result {
	t.Helper()
	code, stdout, stderr := sunder(t, args...)
	var r results.Result
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		t.Fatalf("exit %d: %v\n%s", code, err, stderr)
	}
	h, err := results.Folder{Dir: r.Dir}.History()
	must(t, err)
	stalled := slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Stall != nil && e.Stall.Length >= h.Header.Rules.Patience })
	if excused := r.Verdict == checkers.Inconclusive && stalled; code != 0 && !excused || r.Runtime != "ssh" || r.Ops.OK == 0 {
		t.Fatalf("exit %d\n%s%s", code, stderr, stdout)
	}
	if len(r.Faults) == 0 {
		t.Errorf("no fault was applied:\n%s", stderr)
	}
	t.Logf("%s %q, operations %+v, faults %+v", r.Verdict, r.Reasons, r.Ops, r.Faults)
	return r
}

func triedToJoin(r results.Result) bool {
	return slices.ContainsFunc(r.Properties, func(p checkers.Property) bool { return p.Name == "can-join" })
}

func TestEtcdPassesAndLeavesTheHostsAsTheyWere(t *testing.T) {
	l := needLab(t)
	var before []string
	for _, h := range l.hosts {
		before = append(before, h.settings(t))
	}
	r := wantPass(t, "run", "etcd", "--runtime", "ssh", "--host", "h1,h2", "--host", "h3", "--seed", "1")
	if triedToJoin(r) || !strings.Contains(strings.Join(r.Notes, "\n"), "can-join was left out") {
		t.Errorf("with no spare host, the properties are %+v and the notes %q", r.Properties, r.Notes)
	}
	for i, h := range l.hosts {
		h.wantClean(t)
		if after := h.settings(t); after != before[i] {
			t.Errorf("the run changed %s from\n%s\nto\n%s", h.name, before[i], after)
		}
	}
}

func TestASpareHostIsUsedForTheFinalJoin(t *testing.T) {
	needLab(t)
	hosts := filepath.Join(t.TempDir(), "hosts.yaml")
	must(t, os.WriteFile(hosts, []byte("hosts: [h1, {host: h2, address: 192.0.2.2}]\nport: 7300\n"), 0o600))
	r := wantPass(t, "run", "etcd", "--hosts", hosts, "--nodes", "1", "--nemesis", "pause", "--time-limit", "8s", "--seed", "1")
	if !triedToJoin(r) || len(r.Notes) > 0 {
		t.Errorf("with a spare host, the properties are %+v and the notes %q", r.Properties, r.Notes)
	}
}

func TestWhatTheHostsCannotDoIsBadInput(t *testing.T) {
	needLab(t)
	for flags, want := range map[string]string{
		"--runtime ssh":                       "needs hosts",
		"--runtime local --host h1":           "are for the ssh runtime",
		"--host h1,h2":                        "needs 3 hosts",
		"--host h1 --nodes 1 --keep":          "cannot --keep",
		"--host h1 --nodes 1 --image example": "cannot run an --image",
		"--host h1,h2,h3 --nemesis join":      "--nemesis join",
	} {
		if code, _, stderr := sunder(t, append([]string{"run", "etcd"}, strings.Fields(flags)...)...); code != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d: %s", flags, code, stderr)
		}
	}
}
