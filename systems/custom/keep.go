package custom

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/secret"
)

const (
	// originFile, beside a saved copy, names the folder of the original.
	originFile = ".origin"
	// withheldFile, beside it, lists the neighbours that were not copied.
	withheldFile = ".withheld"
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
	if slices.Contains(d.withheld, filepath.Clean(name)) {
		path = filepath.Join(d.origin, name)
	}
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return nil, absentFile(path)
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

// absentFile is the error for a neighbour that is not there.
type absentFile string

func (a absentFile) Error() string { return string(a) + " does not exist" }
func (absentFile) Unwrap() error   { return fs.ErrNotExist }

// withholdSecrets keeps out of run folders those neighbours of a Compose file that
// hold secrets, such as .env. They are often not even in version control.
func (d *description) withholdSecrets() {
	if d.project == nil {
		return
	}
	redactor := secret.NewRedactor(d.secrets(d.defaultSettings())...)
	own := []string{filepath.Base(d.source.File), filepath.Base(d.servicesFile)}
	for _, name := range slices.Sorted(maps.Keys(d.kept)) {
		// A driver must be beside the saved file, where it runs.
		forDriver := d.Driver != nil && slices.ContainsFunc(slices.Concat(d.Driver.Run, d.Driver.Files), func(arg string) bool { return filepath.Clean(arg) == name })
		content := d.kept[name].content
		if !slices.Contains(own, name) && !forDriver && (redactor.Finds(content) || len(inFile(string(content))) > 0) {
			d.withheld = appendNew(d.withheld, name)
		}
	}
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
	for _, name := range d.withheld {
		delete(files, name)
		files[withheldFile] = keptFile{[]byte(strings.Join(d.withheld, "\n") + "\n"), 0o644}
	}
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
