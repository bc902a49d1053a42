package servers

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sunder-harness/sunder/internal/relink"
)

// Layout describes a package whose command is a script, which starts the real
// executable with the package's own libraries. A node may have no shell, so it
// gets a copy of the executable that finds those libraries by itself.
type Layout struct {
	_ struct{}
	// Command, Executable and Libraries are paths within the package's folder.
	Command, Executable, Libraries string
	// Loader is the name of the dynamic loader among the libraries.
	Loader string
	// InImage is where an image has the package's folder.
	InImage string
}

// Unwrap stores the program that a package's command starts. The libraries stay
// in the package.
func (c Cache) Unwrap(name, command string, l Layout) (Binary, error) {
	script, err := filepath.Abs(command)
	if err != nil {
		return Binary{}, err
	}
	script, err = filepath.EvalSymlinks(script)
	if err != nil {
		return Binary{}, err
	}
	root, inPackage := strings.CutSuffix(script, string(filepath.Separator)+l.Command)
	if !inPackage {
		return Binary{}, fmt.Errorf("%s is a script, and not the %s of a package: name the program that it starts", command, l.Command)
	}
	executable, libraries := filepath.Join(root, l.Executable), filepath.Join(root, l.Libraries)
	_, err = os.Stat(filepath.Join(libraries, l.Loader))
	if err == nil {
		err = checkExecutable(executable, executable)
	}
	if err != nil {
		return Binary{}, fmt.Errorf("%s is a script, and its package is incomplete: %w", command, err)
	}
	return c.Keep(name, script, func(to io.Writer) error { return l.link(to, executable, libraries) })
}

// KeepPackage is Keep for a package in an image. write produces its executable,
// and fill puts its libraries in an empty folder.
func (c Cache) KeepPackage(name, origin string, l Layout, write func(io.Writer) error, fill func(dir string) error) (Binary, error) {
	original, err := c.Keep(name, origin, write)
	if err != nil {
		return Binary{}, err
	}
	// The libraries join the entry of the program that needs them, so that the cache drops them together.
	entry := filepath.Dir(original.Path)
	work, err := os.MkdirTemp(entry, ".work")
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = os.RemoveAll(work) }()
	filled, libraries := filepath.Join(work, "libraries"), filepath.Join(entry, "libraries")
	if err := os.Mkdir(filled, 0o755); err != nil {
		return Binary{}, err
	}
	if err := fill(filled); err != nil {
		return Binary{}, err
	}
	if _, err := os.Stat(filepath.Join(filled, l.Loader)); err != nil {
		return Binary{}, fmt.Errorf("%s has no %s in %s", origin, l.Loader, l.Libraries)
	}
	// An earlier run may have put them there, and may still be using them.
	if err := os.Rename(filled, libraries); err != nil && !errors.Is(err, os.ErrExist) {
		return Binary{}, err
	}
	linked, err := os.OpenFile(filepath.Join(work, name), os.O_CREATE|os.O_WRONLY, 0o755)
	if err != nil {
		return Binary{}, err
	}
	if err := errors.Join(l.link(linked, original.Path, libraries), linked.Close()); err != nil {
		return Binary{}, err
	}
	program := original.Path + "-linked"
	if err := os.Rename(linked.Name(), program); err != nil {
		return Binary{}, err
	}
	return File(program)
}

// link writes a copy of the executable that uses the libraries.
func (l Layout) link(to io.Writer, executable, libraries string) error {
	f, err := os.Open(executable)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	exe, err := elf.NewFile(f)
	if err != nil {
		return err
	}
	head, tail, err := relink.Patch(f, exe, relink.Links{Loader: filepath.Join(libraries, l.Loader), Dir: libraries})
	if err != nil {
		return fmt.Errorf("cannot point %s at the libraries of its package: %w", executable, err)
	}
	if _, err := f.Seek(int64(len(head)), io.SeekStart); err != nil {
		return err
	}
	_, err = io.Copy(to, io.MultiReader(bytes.NewReader(head), f, bytes.NewReader(tail)))
	return err
}
