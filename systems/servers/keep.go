package servers

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var unfitForAName = regexp.MustCompile(`[^\w.-]+`)

// Keep stores the program that write produces, in a place named after its origin
// and its content. So a path that a run has recorded never comes to mean another
// program, even if the origin is a tag that moves.
func (c Cache) Keep(name, origin string, write func(io.Writer) error) (Binary, error) {
	// Any version gives the folder of the program's entries.
	e, err := c.entry(name, "v0.0.0")
	if err != nil {
		return Binary{}, err
	}
	dir := filepath.Dir(e.dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Binary{}, err
	}
	file, err := os.CreateTemp(dir, ".work")
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(write(file), file.Chmod(0o755), file.Close()); err != nil {
		return Binary{}, err
	}
	if err := checkExecutable(file.Name(), name+" in "+origin); err != nil {
		return Binary{}, err
	}
	sum, err := digest(file.Name())
	if err != nil {
		return Binary{}, err
	}
	e.dir = filepath.Join(dir, fmt.Sprintf("%.100s-%.12s", unfitForAName.ReplaceAllString(origin, "_"), strings.TrimPrefix(sum, "sha256:")))
	if err := os.MkdirAll(e.dir, 0o755); err != nil {
		return Binary{}, err
	}
	defer e.trimAround(cacheBytes)
	return Binary{Path: e.program(), Digest: sum}, os.Rename(file.Name(), e.program())
}
