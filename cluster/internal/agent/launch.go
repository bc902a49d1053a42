//go:build linux

package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// launcher turns the description of a process into a child.
type launcher struct {
	*reaper
	clock  *clock
	shadow *shadow
	dir    string
	env    []string
}

// newLauncher hands on the agent's own environment, which its runtime keeps clean.
func newLauncher(proc procfs.FS, dir, programDir string) *launcher {
	path := os.Getenv("PATH")
	if path == "" {
		path = defaultPath
	}
	if programDir != "" {
		path = programDir + ":" + path
	}
	env := override(without(os.Environ(), wire.RoleVariable), "PATH="+path)
	r := newReaper(proc)
	return &launcher{reaper: r, clock: &clock{reaper: r, skews: map[int]skew{}}, shadow: &shadow{dir: filepath.Join(dir, wire.DataDir), reaper: r}, dir: dir, env: env}
}

func (l *launcher) launch(p wire.Process, stdout, stderr *os.File) (*child, error) {
	// The node's directory may have been wiped, and Docker too makes a working directory that is missing.
	dir := cmp.Or(p.Dir, l.dir)
	if err := errors.Join(os.MkdirAll(l.dir, 0o755), os.MkdirAll(dir, 0o755)); err != nil {
		return nil, err
	}
	sys, env, err := l.runAs(p)
	if err != nil {
		return nil, err
	}
	path, err := find(p.Path, dir, env)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	l.paths[p.Name] = path
	l.mu.Unlock()
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer discard(stdin)
	what := execution{Path: path, Argv: append([]string{p.Path}, p.Args...), Env: env}
	descriptors := []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()}

	if p.Listen != 0 {
		listener, err := listen(p.Listen)
		if err != nil {
			return nil, err
		}
		defer discard(listener)
		descriptors = append(descriptors, listener.Fd())
		what, err = throughActivation(what)
		if err != nil {
			return nil, err
		}
	}
	c, err := l.shadow.intercept(p.Name, func() (*child, error) {
		return l.clock.spawn(p.Name, what.Path, what.Argv, &syscall.ProcAttr{Dir: dir, Env: what.Env, Files: descriptors, Sys: sys})
	})
	if err != nil {
		return nil, fmt.Errorf("execute %s: %w", path, err)
	}
	return c, nil
}

// runAs returns the attributes and the environment of a process's user.
func (l *launcher) runAs(p wire.Process) (*syscall.SysProcAttr, []string, error) {
	if p.User == "" {
		return nil, override(l.env, p.Env...), nil
	}
	a, err := findAccount(p.User)
	if err != nil {
		return nil, nil, err
	}
	// A command, such as a health check, runs too often to look through the data each time.
	own := l.dir
	if p.Name == "" {
		own = ""
	}
	sys, err := a.become(own)
	return sys, override(override(l.env, "HOME="+a.home), p.Env...), err
}

// find resolves the name of a program as a shell with that directory and environment would.
func find(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		return exec.LookPath(name)
	}
	search := lookup(env, "PATH")
	for _, place := range filepath.SplitList(search) {
		if !filepath.IsAbs(place) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(place, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("no program %q in %s: %w", name, search, os.ErrNotExist)
}

func lookup(env []string, key string) string {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, key+"="); ok {
			return value
		}
	}
	return ""
}

func without(env []string, key string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, key+"=") })
}

func override(env []string, pairs ...string) []string {
	for _, pair := range pairs {
		key, _, _ := strings.Cut(pair, "=")
		env = append(without(env, key), pair)
	}
	return env
}

// discard closes something that holds no unwritten data.
func discard(c io.Closer) { _ = c.Close() }
