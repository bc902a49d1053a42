package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/results/internal/nodelog"
	"github.com/sunder-harness/sunder/results/internal/page"
)

// DataArchive is the name of a node's data among its evidence.
const DataArchive = "data-unredacted.tar.gz"

const (
	evidenceDir    = "evidence"
	evidenceReadme = `Each node's folder holds its last command line and configuration files, and its
goroutines at the end of the run. Secrets in them are replaced by [redacted].
`
	dataWarning = DataArchive + " is the node's data directory, and is NOT redacted"
)

// Evidence is what a violation's report to upstream needs from each node, in
// evidence/NODE. It is safe for concurrent use.
//
// Deprecated: It is exported for sunder's own packages.
type Evidence struct {
	dir string

	mu      sync.Mutex
	files   map[string][]byte
	missing []string
	hasData bool
}

// Evidence starts the run's evidence. End it with Keep or Discard.
func (f Folder) Evidence() *Evidence {
	return &Evidence{dir: f.path(evidenceDir), files: map[string][]byte{}}
}

func (e *Evidence) path(node, name string) string {
	return filepath.Join(e.dir, nodelog.FileName(node), filepath.Base(name))
}

// Add holds a small file in memory until Keep. Files of one name are numbered.
func (e *Evidence) Add(node, name string, data []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	file := e.path(node, name)
	for n := 2; e.files[file] != nil; n++ {
		file = e.path(node, fmt.Sprint(n, "-", name))
	}
	e.files[file] = data
}

// Create makes a file that is too large to hold, and is not redacted.
func (e *Evidence) Create(node, name string) (*os.File, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hasData = true
	file := e.path(node, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// Missing notes what could not be had.
func (e *Evidence) Missing(node, what, why string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.missing = append(e.missing, fmt.Sprintf("Missing: the %s of %s: %s\n", what, node, why))
}

// Keep writes the evidence, if there is any.
func (e *Evidence) Keep() (err error) {
	if len(e.files) == 0 {
		return nil
	}
	readme := evidenceReadme
	if e.hasData {
		readme += "\n" + dataWarning + ".\nIt holds the run's tokens and keys, and may hold secrets from your configuration.\n"
	}
	if slices.Sort(e.missing); len(e.missing) > 0 {
		readme += "\n" + strings.Join(e.missing, "")
	}
	e.files[filepath.Join(e.dir, "README.txt")] = []byte(readme)
	for file, data := range e.files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, data, 0o644))
	}
	return err
}

// Discard removes what Create has made.
func (e *Evidence) Discard() error { return os.RemoveAll(e.dir) }

// savedEvidence lists the evidence in the folder, by node.
func (f Folder) savedEvidence() (saved page.Saved) {
	files, _ := fs.Glob(os.DirFS(f.Dir), evidenceDir+"/*/*") // the pattern is valid
	for _, file := range files {
		node := path.Base(path.Dir(file))
		if len(saved.Nodes) == 0 || saved.Nodes[len(saved.Nodes)-1].Node != node {
			saved.Nodes = append(saved.Nodes, page.SavedFiles{Node: node})
		}
		last := &saved.Nodes[len(saved.Nodes)-1]
		last.Names = append(last.Names, path.Base(file))
		if path.Base(file) == DataArchive {
			saved.Warning = dataWarning
		}
	}
	return saved
}

// EvidenceNote says where the evidence is, or is empty if the run has none.
func (f Folder) EvidenceNote() string {
	switch saved := f.savedEvidence(); {
	case len(saved.Nodes) == 0:
		return ""
	case saved.Warning != "":
		return fmt.Sprintf("evidence: %s (%s)", f.path(evidenceDir), saved.Warning)
	}
	return "evidence: " + f.path(evidenceDir)
}
