//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sunder-harness/sunder/cluster/internal/damage"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// maxFile bounds a read, which is held in memory at both ends.
const maxFile = 256 << 20

// files is the node's file system as the controller may use it.
type files struct {
	dir      string
	writable []string
	// changed is told of each path that the controller has changed.
	changed func(path string)
}

func (f files) resolve(path string) (string, error) {
	switch {
	case path == "":
		return "", errors.New("the path is empty")
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	}
	return filepath.Join(f.dir, path), nil
}

// resolveWritable keeps a mistaken path, such as /var/lib/redis in a fault that
// wipes data, from reaching a host's files.
func (f files) resolveWritable(path string) (string, error) {
	path, err := f.resolve(path)
	if err != nil || len(f.writable) == 0 {
		return path, err
	}
	if slices.ContainsFunc(f.writable, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }) {
		return path, nil
	}
	return "", fmt.Errorf("change %s: %w: only %s are the node's own", path, os.ErrPermission, strings.Join(f.writable, " and "))
}

func (f files) write(file wire.File) error {
	path, err := f.resolveWritable(file.Path)
	if err != nil {
		return err
	}
	defer f.changed(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, file.Data, file.Mode); err != nil {
		return err
	}
	// WriteFile applies the umask, and leaves the mode of an existing file.
	return os.Chmod(path, file.Mode)
}

func (f files) read(path string) ([]byte, error) {
	path, err := f.resolve(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer discard(file)
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("read %s: it is larger than %d MiB", path, maxFile>>20)
	}
	return data, err
}

func (f files) mkdirAll(path string) error {
	path, err := f.resolveWritable(path)
	if err != nil {
		return err
	}
	defer f.changed(path)
	return os.MkdirAll(path, 0o755)
}

func (f files) inflict(d wire.Damage) (wounds []wire.Wound, err error) {
	d.Dir, err = f.resolveWritable(d.Dir)
	if err != nil {
		return nil, err
	}
	defer f.changed(d.Dir)
	return damage.Inflict(d)
}

func (f files) removeAll(path string) error {
	path, err := f.resolveWritable(path)
	if err != nil {
		return err
	}
	defer f.changed(path)
	return removeAroundMounts(path)
}

// removeAroundMounts removes all but mount points and the directories that lead to them.
func removeAroundMounts(path string) error {
	err := os.RemoveAll(path)
	if err == nil {
		return nil
	}
	if info, statErr := os.Lstat(path); statErr != nil || !info.IsDir() {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := removeAroundMounts(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	err = os.Remove(path)
	if errors.Is(err, syscall.EBUSY) || len(entries) > 0 && errors.Is(err, syscall.ENOTEMPTY) {
		return nil
	}
	return err
}
