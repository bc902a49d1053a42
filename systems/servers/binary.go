// Package servers gets the programs that sunder tests: it builds them from Go
// modules, downloads release archives, or takes a file from the user.
//
// However a program was got, the answer is a path and a digest, so that a run
// can record exactly what it ran.
package servers

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Binary is a Linux executable on this machine.
type Binary struct {
	// Path is absolute.
	Path string
	// Digest is "sha256:" and the hash of the content.
	Digest string
}

// File takes the program at path, which must be a Linux executable for this
// machine's architecture.
func File(path string) (Binary, error) { return file(path, runtime.GOARCH, false) }

// FileFor is File for nodes that run an agent, whose architecture may not be this
// machine's. An empty agent stands for this program.
//
// Deprecated: It is exported for sunder's own packages.
func FileFor(agent, path string) (Binary, error) {
	exe, err := elf.Open(agent)
	if err != nil {
		// If an agent was named, the runtime will say what is wrong with it.
		return File(path)
	}
	defer func() { _ = exe.Close() }()
	return file(path, architectureOf(exe), false)
}

// Script is Command for a program that may also be a script.
func Script(name, command string) (Binary, error) { return lookUp(name, command, true) }

func file(path, arch string, orScript bool) (Binary, error) {
	if path == "" {
		return Binary{}, errors.New("the path of the program is empty")
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return Binary{}, err
	}
	info, err := os.Stat(abs)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Binary{}, fmt.Errorf("%s does not exist", path)
	case err != nil:
		return Binary{}, err
	case info.IsDir():
		return Binary{}, fmt.Errorf("%s is a directory: name the program in it", path)
	case !info.Mode().IsRegular():
		return Binary{}, fmt.Errorf("%s is not a regular file", path)
	}
	if err := checkExecutableOn(arch, abs, path); err != nil && (!orScript || !errors.Is(err, ErrScript)) {
		return Binary{}, err
	}
	if info.Mode()&0o111 == 0 {
		return Binary{}, fmt.Errorf("%s may not be executed: run chmod +x on it", path)
	}
	sum, err := digest(abs)
	if err != nil {
		return Binary{}, err
	}
	return Binary{Path: abs, Digest: sum}, nil
}

// Command takes a program that is installed on this machine. The command is a
// path, or a name to look up on PATH.
func Command(name, command string) (Binary, error) { return lookUp(name, command, false) }

func lookUp(name, command string, orScript bool) (Binary, error) {
	if strings.ContainsRune(command, filepath.Separator) {
		return file(command, runtime.GOARCH, orScript)
	}
	path, err := exec.LookPath(command)
	if err != nil {
		return Binary{}, fmt.Errorf("%s is not on PATH: install it, or pass --binary %s=PATH", command, name)
	}
	return file(path, runtime.GOARCH, orScript)
}

// architectures gives Go's names for ELF machines.
var architectures = map[elf.Machine]string{
	elf.EM_X86_64:    "amd64",
	elf.EM_386:       "386",
	elf.EM_AARCH64:   "arm64",
	elf.EM_ARM:       "arm",
	elf.EM_PPC64:     "ppc64le",
	elf.EM_RISCV:     "riscv64",
	elf.EM_S390:      "s390x",
	elf.EM_LOONGARCH: "loong64",
}

// ErrScript is the reason for refusing a script, which may be the command of a
// package; see Layout.
var ErrScript = errors.New("a script: name the program that it starts")

// lookalikes are the other files that people most often pass in place of a server.
var lookalikes = []struct{ magic, what string }{
	{"\x1f\x8b", "a compressed archive: unpack it and name the program inside"},
	{"PK\x03\x04", "a zip archive: unpack it and name the program inside"},
	{"\xcf\xfa\xed\xfe", "a macOS program: nodes need a Linux build"},
	{"\xca\xfe\xba\xbe", "a macOS program: nodes need a Linux build"},
	{"MZ", "a Windows program: nodes need a Linux build"},
}

// checkExecutable says why a node of this machine's architecture could not run the file, calling it shown.
func checkExecutable(path, shown string) error { return checkExecutableOn(runtime.GOARCH, path, shown) }

func checkExecutableOn(arch, path, shown string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(f, int64(len(elf.ELFMAG))))
	if err != nil {
		return err
	}
	if strings.HasPrefix(string(head), "#!") {
		return fmt.Errorf("%s is %w", shown, ErrScript)
	}
	for _, l := range lookalikes {
		if strings.HasPrefix(string(head), l.magic) {
			return fmt.Errorf("%s is %s", shown, l.what)
		}
	}
	if string(head) != elf.ELFMAG {
		return fmt.Errorf("%s is not a Linux executable", shown)
	}
	exe, err := elf.NewFile(f)
	if err != nil {
		return fmt.Errorf("%s is cut short or damaged: %w", shown, err)
	}
	for _, p := range exe.Progs {
		if p.Off+p.Filesz > uint64(info.Size()) {
			return fmt.Errorf("%s is cut short", shown)
		}
	}
	if exe.OSABI != elf.ELFOSABI_NONE && exe.OSABI != elf.ELFOSABI_LINUX {
		return fmt.Errorf("%s is built for %s: nodes need a Linux build", shown, strings.TrimPrefix(exe.OSABI.String(), "ELFOSABI_"))
	}
	if (exe.Type != elf.ET_EXEC && exe.Type != elf.ET_DYN) || exe.Entry == 0 {
		return fmt.Errorf("%s is a library or an object file, not a program", shown)
	}
	if built := architectureOf(exe); built != arch {
		return fmt.Errorf("%s is built for %s, and the nodes are %s", shown, built, arch)
	}
	return nil
}

func architectureOf(exe *elf.File) string {
	return cmp.Or(architectures[exe.Machine], exe.Machine.String())
}

func digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil)), nil
}
