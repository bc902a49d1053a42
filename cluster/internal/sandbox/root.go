//go:build linux

package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// buildRoot moves into a root file system in memory. It shows the host's
// directories under their usual names, but has its own /etc, /proc, /run and
// /sunder. Mounting over the host's own tree would not do: it may have no
// /etc/machine-id to mount on, and programs may lie in any directory.
func buildRoot(hostname string, programs []Program) error {
	if err := pivot(); err != nil {
		return err
	}
	for _, dir := range []string{"/etc", "/proc", "/run", NodeDir, ProgramDir, homeDir, tempDir} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if err := mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	if err := mount("tmpfs", NodeDir, "tmpfs", 0, "mode=0755"); err != nil {
		return err
	}
	if err := showHost(); err != nil {
		return err
	}
	if err := buildEtc(hostname); err != nil {
		return err
	}
	for _, program := range programs {
		// A link lets a program find libraries that lie beside it.
		target := program.Path
		if strings.HasPrefix(target, "/run/") || strings.HasPrefix(target, "/sunder/") {
			target = hostDir + target
		}
		if err := os.Symlink(target, filepath.Join(ProgramDir, program.Name)); err != nil {
			return err
		}
	}
	return nil
}

func limitData(size int64) error {
	dir := filepath.Join(NodeDir, wire.DataDir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("mode=0700,size=%d", size))
}

// pivot makes an empty tmpfs the root, with the old root at hostDir.
func pivot() error {
	// Any directory will do: it is uncovered again when the mount becomes the root.
	const staging = "/dev"
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := mount("tmpfs", staging, "tmpfs", 0, "mode=0755"); err != nil {
		return err
	}
	if err := os.MkdirAll(staging+hostDir, 0o755); err != nil {
		return err
	}
	if err := unix.PivotRoot(staging, staging+hostDir); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	return os.Chdir("/")
}

// showHost mirrors each top-level entry of the host that the node does not have already.
func showHost() error {
	entries, err := os.ReadDir(hostDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		inside, outside := "/"+entry.Name(), filepath.Join(hostDir, entry.Name())
		if _, err := os.Lstat(inside); err == nil {
			continue
		}
		if err := mirror(entry, inside, outside); err != nil {
			return err
		}
	}
	return nil
}

func mirror(entry fs.DirEntry, inside, outside string) error {
	switch entry.Type() {
	case fs.ModeDir:
		if err := os.Mkdir(inside, 0o755); err != nil {
			return err
		}
		return mount(outside, inside, "", unix.MS_BIND|unix.MS_REC, "")
	case fs.ModeSymlink:
		target, err := os.Readlink(outside)
		if err != nil {
			return err
		}
		return os.Symlink(target, inside)
	}
	return os.Symlink(outside, inside)
}

// buildEtc links to the host's configuration, except for what names the machine.
func buildEtc(hostname string) error {
	own := map[string]string{
		"machine-id":  "",
		"resolv.conf": "",
		"hostname":    hostname + "\n",
		"hosts":       "127.0.0.1 localhost\n127.0.1.1 " + hostname + "\n",
	}
	for name, content := range own {
		if err := os.WriteFile("/etc/"+name, []byte(content), 0o644); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(hostDir + "/etc")
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	for _, entry := range entries {
		if _, ok := own[entry.Name()]; ok {
			continue
		}
		if err := os.Symlink(hostDir+"/etc/"+entry.Name(), "/etc/"+entry.Name()); err != nil {
			return err
		}
	}
	return nil
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mount %s: %w", target, err)
	}
	return nil
}
