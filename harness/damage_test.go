package harness_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
)

type object = map[string]any

// recorded is a history as generic JSON, which can be damaged in ways that its types would not allow.
type recorded []byte

func (r recorded) lines(t *testing.T) (lines []object) {
	dec := json.NewDecoder(bytes.NewReader(r))
	dec.UseNumber()
	for dec.More() {
		var line object
		expect.NoError(t, dec.Decode(&line))
		lines = append(lines, line)
	}
	return lines
}

// passes applies a damage to every line, which it may drop by returning false.
func (r recorded) passes(t *testing.T, damage func(line object, header bool) (keep bool)) bool {
	var text bytes.Buffer
	for i, line := range r.lines(t) {
		if damage(line, i == 0) {
			expect.NoError(t, json.NewEncoder(&text).Encode(line))
		}
	}
	h, err := history.Load(&text)
	return err == nil && harness.Judge(t.Context(), h, harness.Options{}).Verdict == checkers.Pass
}

// visit calls f for every key of a line, with its path as docs/formats.md writes it.
func visit(value any, path string, f func(path string, in object, key string)) {
	switch v := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			inner := strings.TrimPrefix(path+"."+key, ".")
			visit(v[key], inner, f)
			f(inner, v, key)
		}
	case []any:
		for _, item := range v {
			visit(item, path, f)
		}
	}
}

func rootOf(header bool) string {
	if header {
		return "header"
	}
	return ""
}

func garbled(value any) any {
	switch v := value.(type) {
	case string:
		return "garbled"
	case json.Number:
		return 987654321987654
	case bool:
		return !v
	case []any:
		for i := range v {
			v[i] = garbled(v[i])
		}
	}
	return value
}

// tolerated lists the keys that docs/formats.md says a pass does not rest on.
func tolerated(t *testing.T) (patterns []string) {
	doc, err := os.ReadFile("../docs/formats.md")
	expect.NoError(t, err)
	_, section, _ := strings.Cut(string(doc), "### Damage\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		var parent string
		for _, span := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			key := span[1]
			if strings.HasPrefix(key, ".") {
				key = parent + key
			}
			patterns, parent = append(patterns, key), key[:max(0, strings.LastIndex(key, "."))]
		}
	}
	return patterns
}

// storedHistory is that of a real run. A new one for each test would hold its rare keys only by chance.
const storedHistory = "testdata/every-workload.jsonl.gz"

var recordAnew = flag.Bool("record", false, "run etcd, and save its history as "+storedHistory)

func recordHistory(t *testing.T) {
	result, _ := run(t, `
system: etcd
seed: 1
workload: [register, set, lock, mixed, append]
rate: 25
concurrency: 3
require: [elected leader]
steps:
  - {partition: follower, for: 1s, when: 1s}
  - {kill: follower, for: 1s}
  - {delay: {nodes: follower, by: 20ms}, for: 1s}
  - backup: leader
  - {restore: {}, when: 500ms}
  - wait: 3s
`, harness.Options{})
	wantExit(t, result, 0, "")
	text, err := os.ReadFile(filepath.Join(result.Dir, "history.jsonl"))
	expect.NoError(t, err)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err = zip.Write(text)
	expect.NoError(t, errors.Join(err, zip.Close(), os.WriteFile(storedHistory, packed.Bytes(), 0o644)))
}

func readHistory(t *testing.T) recorded {
	packed, err := os.ReadFile(storedHistory)
	expect.NoError(t, err)
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	expect.NoError(t, err)
	text, err := io.ReadAll(zip)
	expect.NoError(t, err)
	return text
}

func TestADamagedHistoryPassesOnlyWhereTheDocsSayWhy(t *testing.T) {
	if testing.Short() {
		t.Skip("judges a history some hundred times")
	}
	t.Parallel()
	if *recordAnew {
		recordHistory(t)
	}
	r := readHistory(t)
	if !r.passes(t, func(object, bool) bool { return true }) {
		t.Fatal("the history does not pass once it has been encoded again")
	}

	// The docs tolerate the loss of this key. A word that no checker knows would hide the final join.
	if r.passes(t, func(line object, _ bool) bool {
		if step, ok := line["step"].(object); ok && step["effect"] != nil {
			step["effect"] = "garbled"
		}
		return true
	}) {
		t.Error("it passes with unknown effects")
	}

	paths := map[string]bool{}
	for i, line := range r.lines(t) {
		visit(line, rootOf(i == 0), func(path string, _ object, _ string) { paths[path] = true })
	}
	allowed := tolerated(t)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if !strings.Contains(path, ".") && r.passes(t, func(line object, header bool) bool { return header || line[path] == nil }) {
			t.Errorf("it passes without its events of the kind %s", path)
		}
		if slices.ContainsFunc(allowed, func(key string) bool { return strings.HasPrefix(path+".", key+".") }) {
			continue
		}
		for how, spoil := range map[string]func(object, string){
			"missing": func(in object, key string) { delete(in, key) },
			"garbled": func(in object, key string) { in[key] = garbled(in[key]) },
		} {
			changed := false
			passes := r.passes(t, func(line object, header bool) bool {
				visit(line, rootOf(header), func(at string, in object, key string) {
					if at == path && (how == "missing" || !holdsObjects(in[key])) {
						spoil(in, key)
						changed = true
					}
				})
				return true
			})
			if passes && changed {
				t.Errorf("it passes with %s %s", path, how)
			}
		}
	}
}

// holdsObjects is true of a value that is garbled only through its keys.
func holdsObjects(value any) bool {
	if list, ok := value.([]any); ok {
		return len(list) == 0 || holdsObjects(list[0])
	}
	_, ok := value.(object)
	return ok
}
