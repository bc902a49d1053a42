//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// storedRun copies a real run on etcd with a stale read. Those in testdata stand
// for what users have kept, so they are never changed: a new format adds one.
func storedRun(t *testing.T, version int) string {
	dir := filepath.Join(t.TempDir(), "an old run")
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "formats", strconv.Itoa(version)))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func contentOf(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// fullStandIn is a runtime that has no room for nodes, so a run ends once it has saved its plan.
type fullStandIn struct{ cluster.Runtime }

func (fullStandIn) Available(context.Context) error { return nil }

func (fullStandIn) Create(context.Context, cluster.Spec) (cluster.Network, error) {
	return nil, errors.New("the stand-in has no room")
}

func TestAStoredRunOfEachVersionOpens(t *testing.T) {
	for version := 1; version <= max(history.Format, results.Format, plan.Format); version++ {
		dir := storedRun(t, version)
		stored, err := results.Folder{Dir: dir}.Result()
		if err != nil {
			t.Fatal(err)
		}

		var again results.Result
		code, stdout, stderr := call(t, "", "check", dir, "--json")
		if err := json.Unmarshal([]byte(stdout), &again); err != nil || code != 1 || again.Ops != stored.Ops ||
			len(again.Findings) != len(stored.Findings) || again.Findings[0].Signature != stored.Findings[0].Signature {
			t.Errorf("check of version %d: exit %d, %s%s", version, code, stdout, stderr)
		}

		if code, _, stderr := call(t, "", "report", dir); code != 0 || !strings.Contains(contentOf(t, dir, "report.html"), stored.Findings[0].Signature) {
			t.Errorf("report of version %d: exit %d, %s", version, code, stderr)
		}

		var said strings.Builder
		p, out := program(), t.TempDir()
		p.Runtimes = []cluster.Runtime{fullStandIn{local.New()}}
		// No server is started, so any program will do, and none is built.
		code = p.Run(t.Context(), []string{"replay", dir, "--binary", "/usr/bin/env", "--out", out}, nil, &said, &said)
		plans, _ := filepath.Glob(filepath.Join(out, "*", "scenario.yaml"))
		if code != 4 || len(plans) != 1 || !strings.Contains(said.String(), "the stand-in has no room") {
			t.Fatalf("replay of version %d: exit %d, %s", version, code, &said)
		}
		for _, want := range []string{"partition: follower", "read: serializable", "seed: " + strconv.FormatInt(stored.Seed, 10)} {
			if replayed := contentOf(t, plans[0]); !strings.Contains(replayed, want) {
				t.Errorf("replay of version %d lost %q:\n%s", version, want, replayed)
			}
		}
	}
}

func TestReportReplacesOnlyItsOwnPages(t *testing.T) {
	dir := storedRun(t, 1)
	t.Chdir(t.TempDir())
	later := strings.Replace(contentOf(t, dir, "result.json"), "{", `{"novel": 1,`, 1)
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "result.json"), []byte(later), 0o600))
	expect.NoError(t, os.WriteFile("index.html", []byte("mine"), 0o600))
	for _, args := range [][]string{{"report", dir}, {"report", dir, "--index", "all.html"}, {"check", dir, "--report", "one.html"}} {
		for range 2 {
			if code, _, stderr := call(t, "", args...); code > 1 {
				t.Errorf("%v: exit %d, %s", args, code, stderr)
			}
		}
	}
	if code, _, stderr := call(t, "", "report", dir, dir); code != 2 || !strings.Contains(stderr, "--index") {
		t.Errorf("over another's index.html: exit %d, %s", code, stderr)
	}
	if contentOf(t, "index.html") != "mine" || contentOf(t, dir, "result.json") != later {
		t.Error("index.html or result.json has changed")
	}
}

func TestAStoredHistoryOpensHoweverItWasSent(t *testing.T) {
	text := contentOf(t, storedRun(t, 1), "history.jsonl")
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, written := io.WriteString(w, text)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	if err := errors.Join(written, w.Close(), err); err != nil {
		t.Fatal(err)
	}
	_, want, _ := call(t, text, "check", "-")
	for how, sent := range map[string]string{"gzip": zipped.String(), "UTF-16": utf16, "BOM and CR": "\ufeff" + strings.ReplaceAll(text, "\n", "\r")} {
		if code, got, stderr := call(t, sent, "check", "-"); code != 1 || got != want {
			t.Errorf("%s: exit %d, %s%s", how, code, got, stderr)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	// A newer file may have new keys, and old ones in a new shape.
	const asYAML, asJSON = "novel: 1\nformat: 99\n", `{"format":99,"seed":{"novel":1}}` + "\n"
	for _, c := range []struct{ kind, file, text, commands string }{
		{"history", "history.jsonl", asJSON, "check .; check history.jsonl; report .; replay .; shrink .; export .; compose . --to new"},
		{"result", "result.json", asJSON, "report ."},
		{"scenario", "scenario.yaml", asYAML, "run scenario.yaml; replay .; shrink .; compose . --to new"},
		{"system", "s.yaml", asYAML + "programs: []", "run s.yaml; campaign s.yaml"},
		{"campaign", "c.yaml", asYAML, "campaign c.yaml"},
		{"known-signatures", "k.yaml", asYAML, "campaign etcd --known k.yaml"},
		{"hosts", "h.yaml", asYAML, "run etcd --hosts h.yaml"},
		{"journal", "journal.jsonl", asJSON, "campaign etcd --nemesis kill --out ."},
	} {
		t.Run(c.kind, func(t *testing.T) {
			t.Chdir(storedRun(t, 1))
			if err := os.WriteFile(c.file, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			for line := range strings.SplitSeq(c.commands, ";") {
				code, _, stderr := call(t, "", strings.Fields(line)...)
				if code != 2 || !strings.Contains(stderr, c.kind+" format 99 is newer than this sunder") || contentOf(t, c.file) != c.text {
					t.Errorf("sunder %s: exit %d, %s", line, code, stderr)
				}
			}
		})
	}
}

// healthyRun copies a run that passed under the first release, which knew nothing of editions.
func healthyRun(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "a healthy run")
	expect.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "healthy"))))
	return dir
}

func TestAHealthyStoredRunIsJudgedByWhatItRecorded(t *testing.T) {
	dir := healthyRun(t)
	code, stdout, stderr := call(t, "", "check", dir, "--json")
	if code != 0 || strings.Contains(stdout, "clients-recover") || !strings.Contains(stdout, `"can-join"`) {
		t.Errorf("check: exit %d, %s%s", code, stdout, stderr)
	}
	if code, _, stderr := call(t, "", "report", dir); code != 0 {
		t.Errorf("report: exit %d, %s", code, stderr)
	}
}

func TestAStoredPassIsNotDrawnOverADamagedHistory(t *testing.T) {
	lines := strings.SplitAfter(strings.TrimSpace(contentOf(t, healthyRun(t), "history.jsonl")), "\n")
	whole := strings.Join(lines, "")
	for damage, text := range map[string]string{
		"no events":       lines[0],
		"only the end":    lines[0] + lines[len(lines)-1],
		"no rules":        strings.Replace(whole, `"rules":`, `"other":`, 1),
		"no workloads":    strings.Replace(whole, `"workloads":`, `"other":`, 1),
		"another outcome": strings.Replace(whole, `"outcome":"ok","workload"`, `"outcome":"okay","workload"`, 1),
		"no digests":      strings.ReplaceAll(whole, `"digest":"revision`, `"other":"revision`),
	} {
		dir := healthyRun(t)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, "history.jsonl"), []byte(text), 0o600))
		if code, stdout, stderr := call(t, "", "check", dir); code != 2 && code != 3 {
			t.Errorf("check with %s: exit %d, %s%s", damage, code, stdout, stderr)
		}
		if code, _, stderr := call(t, "", "report", dir); code != 2 {
			t.Errorf("report with %s: exit %d, %s", damage, code, stderr)
		}
		index := filepath.Join(dir, "all.html")
		if _, stdout, _ := call(t, "", "report", dir, "--index", index, "--markdown"); !strings.Contains(stdout, "sunder: inconclusive") || !strings.Contains(contentOf(t, index), "1 inconclusive") {
			t.Errorf("the summary or the index of a run with %s is no warning: %s", damage, stdout)
		}
	}
}
