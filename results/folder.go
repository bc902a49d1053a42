// Package results keeps a run in a folder, and renders it as JSON, HTML, JUnit
// and Markdown. It reads nothing but that folder, so a run can be drawn again
// anywhere.
package results

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/atomicfile"
	"github.com/sunder-harness/sunder/internal/history/runlog"
)

// The contents of a run folder.
const (
	scenarioFile   = "scenario.yaml"
	historyFile    = runlog.File
	resultFile     = "result.json"
	reportFile     = "report.html"
	junitFile      = "junit.xml"
	controllerFile = "sunder.log"
	nodesDir       = "nodes"
)

// maxLabel keeps a run's name, with its time and suffix, within 60 characters.
const maxLabel = 60 - len("20060102-150405-") - len("-ab12")

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Folder holds everything about one run.
type Folder struct {
	Dir string
}

// Create makes a new folder such as out/20261225-054358-etcd-ab12, named after
// the time in UTC and the label. Parallel runs never get the same one.
//
// Deprecated: It is exported for sunder's own packages.
func Create(out, label string) (Folder, error) {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return Folder{}, fmt.Errorf("create the results folder: %w", err)
	}
	label = strings.Trim(notInName.ReplaceAllString(strings.ToLower(label), "-"), "-")
	label = strings.TrimRight(label[:min(len(label), maxLabel)], "-")
	if label == "" {
		label = "run"
	}
	var err error
	for range 100 {
		var suffix [2]byte
		_, _ = rand.Read(suffix[:]) // documented never to fail
		dir := filepath.Join(out, time.Now().UTC().Format("20060102-150405-")+label+"-"+hex.EncodeToString(suffix[:]))
		err = os.Mkdir(dir, 0o755)
		if err == nil {
			return Folder{Dir: dir}, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return Folder{}, fmt.Errorf("create the run folder: %w", err)
}

// Open takes the path of a run folder, or of its history.jsonl.
func Open(path string) (Folder, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Folder{}, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return Folder{}, err
	case !info.IsDir() && filepath.Base(path) == historyFile:
		return Folder{Dir: filepath.Dir(path)}, nil
	case !info.IsDir():
		return Folder{}, fmt.Errorf("%s is neither a run folder nor the %s of one", path, historyFile)
	}
	f := Folder{Dir: filepath.Clean(path)}
	if _, err := os.Stat(f.path(historyFile)); errors.Is(err, fs.ErrNotExist) {
		return Folder{}, fmt.Errorf("%s is not a run folder: it has no %s", path, historyFile)
	} else if err != nil {
		return Folder{}, err
	}
	return f, nil
}

// Run is the folder's name. Create makes it of at most 60 lower-case letters,
// digits and dashes, so that it can name containers and networks too.
func (f Folder) Run() string { return filepath.Base(f.Dir) }

// ReportPath is where Save puts the page.
func (f Folder) ReportPath() string { return f.path(reportFile) }

// WriteScenario saves the resolved scenario that the run executes.
func (f Folder) WriteScenario(yaml []byte) error { return atomicfile.Write(f.path(scenarioFile), yaml) }

// Scenario returns what WriteScenario saved.
func (f Folder) Scenario() ([]byte, error) { return os.ReadFile(f.path(scenarioFile)) }

// CreateHistory creates the run's log of events. It never replaces one.
func (f Folder) CreateHistory() (*os.File, error) {
	return os.OpenFile(f.path(historyFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
}

// History reads the run's log of events.
func (f Folder) History() (*history.History, error) {
	file, err := os.Open(f.path(historyFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	h, err := history.Load(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return h, nil
}

// CreateControllerLog creates sunder's own log.
func (f Folder) CreateControllerLog() (*os.File, error) {
	return os.OpenFile(f.path(controllerFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

func (f Folder) path(name string) string { return filepath.Join(f.Dir, name) }
