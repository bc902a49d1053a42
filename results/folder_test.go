package results

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/sunder-harness/sunder/internal/expect"
)

func TestCreateNamesFoldersSafely(t *testing.T) {
	valid := regexp.MustCompile(`^\d{8}-\d{6}(-[a-z0-9]+)+-[0-9a-f]{4}$`)
	out := filepath.Join(t.TempDir(), "not yet there")
	for _, label := range []string{"etcd", "", "../My Scénario.yaml", strings.Repeat("ab-", 50), "日本"} {
		f, err := Create(out, label)
		expect.NoError(t, err)
		if !valid.MatchString(f.Run()) || len(f.Run()) > 60 || filepath.Dir(f.Dir) != out {
			t.Errorf("label %q gave %s", label, f.Dir)
		}
	}
}

func TestParallelRunsGetTheirOwnFolders(t *testing.T) {
	const runs = 600 // enough for two suffixes to collide, nine times in ten
	out := t.TempDir()
	var wg sync.WaitGroup
	for range runs {
		wg.Go(func() {
			if _, err := Create(out, "etcd"); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if entries, _ := os.ReadDir(out); len(entries) != runs {
		t.Errorf("%d runs got %d folders", runs, len(entries))
	}
}

func TestOpen(t *testing.T) {
	f, err := Create(t.TempDir(), "etcd")
	expect.NoError(t, err)
	_, err = Open(f.Dir)
	expect.Error(t, err, "it has no history.jsonl")

	file, err := f.CreateHistory()
	expect.NoError(t, errors.Join(err, file.Close(), f.WriteScenario([]byte("system: etcd\n"))))
	for _, path := range []string{f.Dir, f.Dir + "/", file.Name()} {
		if got, err := Open(path); err != nil || got != f {
			t.Errorf("Open(%q) = %v, %v", path, got, err)
		}
	}
	_, err = Open(f.path(scenarioFile))
	expect.Error(t, err, "neither a run folder")
	if _, err = Open(f.path("absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent path gave %v", err)
	}
	if _, err := f.CreateHistory(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second history gave %v", err)
	}
	_, err = f.History()
	expect.Error(t, err, "history.jsonl: the history is empty")
}

func TestResultRefusesWhatItCannotRead(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	if _, err := f.Result(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no result gave %v", err)
	}
	for content, want := range map[string]string{
		`{"format": 2, "verdict": {}}`: "format 2 is newer than this sunder",
		`{"verdict": "pass"}`:          "not a sunder result",
		`{"format": 1, "verd`:          "not a sunder result",
	} {
		expect.NoError(t, os.WriteFile(f.path(resultFile), []byte(content), 0o644))
		_, err := f.Result()
		expect.Error(t, err, want)
	}
}
