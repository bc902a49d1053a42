package servers

import (
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/internal/testkit"
)

var testLayout = Layout{Command: "bin/db", Executable: "libexec/db", Libraries: "lib", Loader: "ld.so"}

// standInPackage returns the folder of a package whose executable runs only with
// the package's library and loader.
func standInPackage(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	for _, dir := range []string{"bin", "libexec", "lib"} {
		must(t, os.Mkdir(filepath.Join(root, dir), 0o755))
	}
	must(t, os.WriteFile(filepath.Join(root, "bin/db"), []byte("#!/bin/false\n"), 0o755))
	testkit.Compile(t, root, "lib/libword.so", `const char *word(void) { return "packaged"; }`, "-shared", "-fPIC")
	testkit.Compile(t, root, "libexec/db", `#include <stdio.h>
		const char *word(void);
		int main(void) { printf("%s", word()); return 0; }`,
		"-L"+filepath.Join(root, "lib"), "-lword", "-Wl,--build-id,-z,relro,--dynamic-linker=/absent/ld.so")
	ordinary := testkit.Compile(t, t.TempDir(), "ordinary", "int main(void) { return 0; }")
	must(t, os.Symlink(strings.TrimRight(segments(t, ordinary, elf.PT_INTERP)[0], "\x00"), filepath.Join(root, "lib/ld.so")))
	return root
}

func segments(t *testing.T, program string, kind elf.ProgType) (contents []string) {
	t.Helper()
	exe, err := elf.Open(program)
	must(t, err)
	defer func() { _ = exe.Close() }()
	for _, p := range exe.Progs {
		if p.Type == kind {
			content, err := io.ReadAll(p.Open())
			must(t, err)
			contents = append(contents, string(content))
		}
	}
	return contents
}

func wantRuns(t *testing.T, b Binary) {
	t.Helper()
	cmd := exec.Command(b.Path)
	cmd.Env = []string{}
	said, err := cmd.CombinedOutput()
	if string(said) != "packaged" || err != nil {
		t.Errorf("%s said %q (%v), want the word from its package's library", b.Path, said, err)
	}
}

func TestAPackagedProgramRunsWithoutItsScript(t *testing.T) {
	root, cache := standInPackage(t), Cache{Dir: t.TempDir()}
	command := filepath.Join(t.TempDir(), "db")
	must(t, os.Symlink(filepath.Join(root, "bin/db"), command))
	unwrapped, err := cache.Unwrap("db", command, testLayout)
	must(t, err)
	wantRuns(t, unwrapped)

	// The docker runtime relinks it a second time, and its build ID must survive both.
	executable := filepath.Join(root, "libexec/db")
	notes := segments(t, executable, elf.PT_NOTE)
	must(t, os.Rename(unwrapped.Path, executable))
	twice, err := cache.Unwrap("db", command, testLayout)
	must(t, err)
	wantRuns(t, twice)
	if left := segments(t, twice.Path, elf.PT_NOTE); len(notes) == 0 || len(left) != len(notes) {
		t.Errorf("%d of %d segments of notes are left", len(left), len(notes))
	}
}

func TestAKeptPackageOutlivesItsSource(t *testing.T) {
	root, cache := standInPackage(t), Cache{Dir: t.TempDir()}
	keep := func(libraries ...string) (Binary, error) {
		write := func(to io.Writer) error {
			content, err := os.ReadFile(filepath.Join(root, "libexec/db"))
			must(t, err)
			_, err = to.Write(content)
			return err
		}
		return cache.KeepPackage("db", "db:1", testLayout, write, func(dir string) error {
			for _, name := range libraries {
				content, err := os.ReadFile(filepath.Join(root, "lib", name))
				must(t, err)
				must(t, os.WriteFile(filepath.Join(dir, name), content, 0o755))
			}
			return nil
		})
	}
	_, err := keep("libword.so")
	wantError(t, err, "db:1 has no ld.so")
	first, err := keep("libword.so", "ld.so")
	must(t, err)
	again, err := keep("libword.so", "ld.so")
	must(t, err)
	if again != first {
		t.Errorf("the same package was kept as %v and as %v", first, again)
	}
	must(t, os.RemoveAll(root))
	wantRuns(t, first)
}

func TestUnwrapSaysWhatIsWrong(t *testing.T) {
	root, cache := standInPackage(t), Cache{Dir: t.TempDir()}
	command, stray := filepath.Join(root, "bin/db"), filepath.Join(root, "start.sh")
	must(t, os.WriteFile(stray, []byte("#!/bin/sh\n"), 0o755))
	_, err := cache.Unwrap("db", stray, testLayout)
	wantError(t, err, "not the bin/db of a package")

	must(t, os.WriteFile(filepath.Join(root, "libexec/db"), standInProgram(t, nil), 0o755))
	_, err = cache.Unwrap("db", command, testLayout)
	wantError(t, err, "names no loader")

	for _, missing := range []string{"libexec/db", "lib/ld.so"} {
		must(t, os.Remove(filepath.Join(root, missing)))
		_, err = cache.Unwrap("db", command, testLayout)
		wantError(t, err, "package is incomplete", missing)
	}
}
