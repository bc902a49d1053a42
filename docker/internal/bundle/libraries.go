package bundle

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A library is a shared object, under the name that programs ask for.
type library struct {
	name, path string
	// onDemand libraries are opened by running code, not by the loader at the start.
	onDemand bool
}

// glibcPlugins are opened by glibc itself: for /etc/passwd and /etc/hosts before
// version 2.34, and for cancelling threads.
var glibcPlugins = []string{"libnss_files.so.2", "libgcc_s.so.1"}

// loaderOf returns the dynamic loader that exe names, or "" if it is static.
func loaderOf(exe *elf.File) (string, error) {
	for _, p := range exe.Progs {
		if p.Type == elf.PT_INTERP {
			name, err := io.ReadAll(p.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}

// libraries lists all that a program loads on this machine, in the order of
// loading. Only the loader knows all its search rules, so it is asked; glibc's
// and musl's answer alike, and do not run the program.
func libraries(ctx context.Context, loader string, program *os.File) ([]library, error) {
	if _, err := os.Stat(loader); err != nil {
		return nil, fmt.Errorf("%s needs the loader %s, which this machine lacks: use a static build", program.Name(), loader)
	}
	// The kernel resolves links before a loader works out $ORIGIN. A program that
	// is running but deleted has no such path, and is handed over open.
	resolved, err := filepath.EvalSymlinks(program.Name())
	if err != nil {
		resolved = "/proc/self/fd/3"
	}
	resolved, err = filepath.Abs(resolved)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, loader, "--list", resolved)
	cmd.ExtraFiles = []*os.File{program}
	cmd.Env = append(os.Environ(), "LD_PRELOAD=")
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be loaded on this machine (%w): %s", program.Name(), err, strings.TrimSpace(complaint.String()))
	}

	var libs []library
	found := map[string]string{}
	for line := range strings.Lines(string(out)) {
		// "libc.so.6 => /lib/libc.so.6 (0x7f2c)". The loader and the vDSO have no arrow.
		name, rest, ok := strings.Cut(strings.TrimSpace(line), " => ")
		if !ok || name == loader {
			continue
		}
		end := strings.LastIndex(rest, " (")
		if end < 0 {
			return nil, fmt.Errorf("%s needs %s, which this machine lacks", program.Name(), name)
		}
		libs = append(libs, library{name: name, path: rest[:end]})
		found[name] = rest[:end]
	}
	if libc := found["libc.so.6"]; libc != "" {
		for _, name := range glibcPlugins {
			beside := filepath.Join(filepath.Dir(libc), name)
			if _, err := os.Stat(beside); err == nil && found[name] == "" {
				libs = append(libs, library{name: name, path: beside, onDemand: true})
			}
		}
	}
	return libs, nil
}
