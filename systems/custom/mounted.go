package custom

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mostMounted holds configuration and scripts, and not the data of an earlier run.
const mostMounted = 2000

// mounted gives a Compose file its neighbours, and keeps them for run folders.
type mounted struct{ *description }

// Read implements composefile.Folder.
func (m mounted) Read(name string) ([]byte, fs.FileMode, error) {
	content, err := m.keep(name)
	if err != nil {
		return nil, 0, err
	}
	var size int
	for _, f := range m.kept {
		size += len(f.content)
	}
	if size > largestKept || len(m.kept) > mostMounted {
		return nil, 0, fmt.Errorf("a run copies at most %d files and %d MiB: if %s is data, move it away, and the run starts without it", mostMounted, largestKept>>20, name)
	}
	return content, m.kept[filepath.Clean(name)].mode, nil
}

// List implements composefile.Folder.
func (m mounted) List(name string) (names []string, _ error) {
	err := filepath.WalkDir(filepath.Join(m.dir, name)+string(filepath.Separator), func(path string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case e.IsDir() && slices.Contains([]string{".git", "sunder-runs"}, e.Name()):
			return fs.SkipDir
		case e.IsDir() || e.Name() == originFile || e.Name() == withheldFile:
			return nil
		case len(names) > mostMounted:
			return fs.SkipAll
		}
		below, err := filepath.Rel(m.dir, path)
		names = append(names, below)
		return err
	})
	if info, failed := os.Stat(filepath.Join(m.dir, name)); failed == nil && !info.IsDir() {
		return []string{name}, nil
	}
	for _, withheld := range m.withheld {
		if name == "." || strings.HasPrefix(withheld+string(filepath.Separator), name+string(filepath.Separator)) {
			names = append(names, withheld)
		}
	}
	slices.Sort(names)
	// Compose makes an empty folder of a source that is missing.
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return names, err
}
