package corpus

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/sunder-harness/sunder/internal/atomicfile"
)

// format is the version of the files that this package writes.
const format = 1

// shelf is a folder of files that are named by their content.
type shelf struct{ dir, extension string }

var digestName = regexp.MustCompile(`^[0-9a-f]{16}\.[a-z]+$`)

// each reads the files, and returns an error for each one that it or read could not.
func (s shelf) each(read func(path string, data []byte) error) (unread []error) {
	files, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []error{err}
	}
	for _, file := range files {
		if !digestName.MatchString(file.Name()) || filepath.Ext(file.Name()) != s.extension || !file.Type().IsRegular() {
			continue
		}
		path := filepath.Join(s.dir, file.Name())
		data, err := os.ReadFile(path)
		if err == nil {
			err = read(path, data)
		}
		// Another campaign may have replaced the file since it was listed.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unread = append(unread, fmt.Errorf("%s: %w", path, err))
		}
	}
	return unread
}

// put writes a file, and then removes those that it replaces.
func (s shelf) put(data []byte, replaced ...string) (path string, err error) {
	digest := sha256.Sum256(data)
	path = filepath.Join(s.dir, fmt.Sprintf("%x%s", digest[:8], s.extension))
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return "", err
	}
	if err := atomicfile.Write(path, data); err != nil {
		return "", err
	}
	for _, old := range replaced {
		if old != path {
			err = errors.Join(err, remove(old))
		}
	}
	return path, err
}

// remove accepts a file that is gone already, or that was never written.
func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func checkFormat(found int) error {
	if found != format {
		return fmt.Errorf("it has corpus format %d, and this sunder reads %d", found, format)
	}
	return nil
}
