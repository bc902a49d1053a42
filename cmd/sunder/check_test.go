//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/internal/expect"
)

const (
	validRegister = "0 :invoke :write 1\n0 :ok :write 1\n0 :invoke :read nil\n0 :ok :read 1\n"
	staleRegister = "0 :invoke :write 1\n0 :ok :write 1\n\n0 :invoke :read nil\n0 :ok :read nil\n"
)

func TestCheckReadsJepsensStore(t *testing.T) {
	t.Chdir(t.TempDir())
	const binary = "JEPSEN\x00\x00\x00\x01\x00\x80"
	for name, text := range map[string]string{
		"store/a/1/history.edn":               validRegister,
		"store/a/1/history.txt":               staleRegister,
		"store/a/1/test.jepsen":               binary,
		"store/a/1/independent/0/history.edn": staleRegister,
		"store/b/1/history.txt":               staleRegister,
		"crashed/test.jepsen":                 binary,
		"other/notes.txt":                     "",
	} {
		expect.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		expect.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	expect.NoError(t, os.Symlink("a/1", "store/latest"))
	for _, c := range []struct {
		path           string
		code, verdicts int
		want           string
	}{
		{"store/latest", 0, 1, "store/latest/history.edn"},
		{"store", 1, 2, "store/b/1/history.txt"},
		{"store/a/1/test.jepsen", 2, 0, "check the history.edn"},
		{"crashed", 2, 0, "check the history.edn"},
		{"other", 2, 0, "holds no run"},
	} {
		code, stdout, stderr := call(t, "", "check", c.path)
		if code != c.code || strings.Count(stdout, "operations:") != c.verdicts || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: exit %d, %s%s", c.path, code, stdout, stderr)
		}
	}
}

func TestCheckKnowsARunWhateverTheOrderOfItsKeys(t *testing.T) {
	text := contentOf(t, storedRun(t, 1), "history.jsonl")
	first, rest, _ := strings.Cut(text, "\n")
	moved := strings.Replace(first, `{"format":1,`, "{ ", 1)
	moved = strings.TrimSuffix(moved, "}") + `, "format": 1}`
	if !json.Valid([]byte(moved)) || strings.HasPrefix(moved, `{"format"`) {
		t.Fatalf("the header became %s", moved)
	}
	_, want, _ := call(t, text, "check", "-")
	if code, got, stderr := call(t, moved+"\n"+rest, "check", "-"); code != 1 || got != want {
		t.Errorf("exit %d, %s%s", code, got, stderr)
	}
}

func TestCheckInventsNoTimes(t *testing.T) {
	duration := regexp.MustCompile(`\d (ms|s)\b`)
	for history, want := range map[string]string{staleRegister: "line 4", validRegister: "register"} {
		page := filepath.Join(t.TempDir(), "page.html")
		_, stdout, stderr := call(t, history, "check", "-", "--report", page)
		_, body, _ := strings.Cut(contentOf(t, page), "<body>")
		body, _, _ = strings.Cut(body, `<script id="data"`)
		body = regexp.MustCompile(`data-page="[^"]*"`).ReplaceAllString(body, "")
		for _, shown := range []string{stdout, body} {
			if duration.MatchString(shown) || !strings.Contains(shown, want) {
				t.Errorf("got %s%s", shown, stderr)
			}
		}
		if history == staleRegister && (!strings.Contains(stdout, "line 4: read nil") || !strings.Contains(body, `left: 62.50%; width: 25.00%`)) {
			t.Errorf("the read is not shown on its line, after the write: %s%s", stdout, body)
		}
	}
}

func TestCheckHoldsARunToTheLimitsThatAreGiven(t *testing.T) {
	header, events, _ := strings.Cut(contentOf(t, storedRun(t, 1), "history.jsonl"), "\n")
	// Blank lines change no verdict, and pack so well that only the unpacked size is over the limit.
	long := header + strings.Repeat("\n", 1<<20) + events
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	_, err := io.WriteString(zipped, long)
	dir := t.TempDir()
	expect.NoError(t, errors.Join(err, zipped.Close(), os.WriteFile(filepath.Join(dir, "history.jsonl"), packed.Bytes(), 0o600)))
	for _, path := range []string{dir, filepath.Join(dir, "history.jsonl"), "-"} {
		for flag, want := range map[string]string{"--memory=4": "memory budget of 4 MiB", "--timeout=1ns": "the time ran out"} {
			if code, stdout, stderr := call(t, long, "check", path, flag); code != 3 || !strings.Contains(stdout, want) {
				t.Errorf("%s %s: exit %d, %s%s", path, flag, code, stdout, stderr)
			}
		}
		if code, stdout, stderr := call(t, long, "check", path, "--memory=100", "--timeout=10m"); code != 1 {
			t.Errorf("%s within its limits: exit %d, %s%s", path, code, stdout, stderr)
		}
	}
}
