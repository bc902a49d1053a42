package custom

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const (
	// originFile, beside a saved copy, names the folder of the original.
	originFile = ".origin"
	// largestKept holds a script or a compiled driver, and not a data set.
	largestKept = 64 << 20
)

type keptFile struct {
	content []byte
	mode    fs.FileMode
}

// keep reads a neighbour of the file, for run folders to hold a copy of.
func (d *description) keep(name string) ([]byte, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s is outside the system file's folder, so a run folder could not keep it", name)
	}
	path := filepath.Join(d.dir, name)
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return nil, fmt.Errorf("%s does not exist", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > largestKept:
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", path, largestKept>>20)
	}
	content, err := os.ReadFile(path)
	if err == nil {
		d.kept[filepath.Clean(name)] = keptFile{content, info.Mode().Perm()}
	}
	return content, err
}

func (d *description) keeps(name string) bool {
	_, kept := d.kept[filepath.Clean(name)]
	return kept
}

func (d *description) digest() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(d.kept)) {
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(d.kept[name].content))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// save implements systems.System.Save.
func (d *description) save(dir string) (string, error) {
	files := maps.Clone(d.kept)
	files[originFile] = keptFile{[]byte(d.origin + "\n"), 0o644}
	for name, f := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, f.content, f.mode); err != nil {
			return "", err
		}
	}
	return filepath.Base(d.source.File), nil
}
