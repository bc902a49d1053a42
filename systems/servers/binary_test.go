package servers

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sunder-harness/sunder/internal/expect"
)

// standInProgram is the header of an executable for this machine, with no code.
func standInProgram(t *testing.T, change func(*elf.Header64)) []byte {
	t.Helper()
	h := elf.Header64{Type: uint16(elf.ET_EXEC), Version: 1, Entry: 0x1000, Ehsize: 64}
	copy(h.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	for machine, arch := range architectures {
		if arch == runtime.GOARCH {
			h.Machine = uint16(machine)
		}
	}
	if change != nil {
		change(&h)
	}
	var b bytes.Buffer
	must(t, binary.Write(&b, binary.LittleEndian, h))
	return b.Bytes()
}

var must, wantError = expect.NoError, expect.Error

func TestFileGivesAbsolutePathAndDigest(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	content := standInProgram(t, nil)
	must(t, os.WriteFile("my server", content, 0o755))
	got, err := File("my server")
	must(t, err)
	want := Binary{filepath.Join(dir, "my server"), fmt.Sprintf("sha256:%x", sha256.Sum256(content))}
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFileSaysWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		want    string
		content []byte
		mode    os.FileMode
	}{
		{"not a Linux executable", nil, 0o755},
		{"a script", []byte("#!/bin/sh\n"), 0o755},
		{"unpack it", []byte("\x1f\x8b\x08\x00"), 0o644},
		{"macOS", []byte("\xcf\xfa\xed\xfe"), 0o755},
		{"cut short", standInProgram(t, nil)[:30], 0o755},
		{"chmod +x", standInProgram(t, nil), 0o644},
		{"built for EM_SPARC", standInProgram(t, func(h *elf.Header64) { h.Machine = uint16(elf.EM_SPARC) }), 0o755},
		{"built for FREEBSD", standInProgram(t, func(h *elf.Header64) { h.Ident[elf.EI_OSABI] = byte(elf.ELFOSABI_FREEBSD) }), 0o755},
		{"a library", standInProgram(t, func(h *elf.Header64) { h.Type, h.Entry = uint16(elf.ET_DYN), 0 }), 0o755},
	} {
		path := filepath.Join(t.TempDir(), "server")
		must(t, os.WriteFile(path, c.content, c.mode))
		_, err := File(path)
		wantError(t, err, path, c.want)
	}
	_, err := File(t.TempDir())
	wantError(t, err, "is a directory")
	_, err = File(filepath.Join(t.TempDir(), "absent"))
	wantError(t, err, "does not exist")
}

func TestNormalize(t *testing.T) {
	for in, want := range map[string]string{
		"3.5": "v3.5.0", "3.5.0": "v3.5.0", "v3.5.0": "v3.5.0", "V3.5.0": "v3.5.0",
		" 1.10 ": "v1.10.0", "3.6.0-rc.1": "v3.6.0-rc.1", "21.03": "v21.03.0", "v20.07.1": "v20.07.1",
	} {
		if got, err := Normalize(in); got != want || err != nil {
			t.Errorf("Normalize(%q) = %q, %v; want %q", in, got, err, want)
		}
	}
	for _, in := range []string{"", "3", "latest", "3.5.x", "vv3.5", "3.5.0.1", "../3.5"} {
		_, err := Normalize(in)
		wantError(t, err, "is not a version")
	}
}

func TestAnotherBuildComesAfterItsVersion(t *testing.T) {
	ordered := []string{"v3.5.21-rc.1", "v3.5.21", "v3.5.21" + OtherBuild, "v3.6.0"}
	for i, later := range ordered[1:] {
		if Compare(ordered[i], later) >= 0 || Compare(later, ordered[i]) <= 0 {
			t.Errorf("%s is not before %s", ordered[i], later)
		}
	}
}

func TestAtLeast(t *testing.T) {
	rising := []string{"v1.0.7", "v1.0.10", "v20.03.1", "v20.11.0", "v21.03.0"}
	for i, version := range rising {
		for k, release := range rising {
			if got := AtLeast(version+"-rc1", release); got != (i >= k) {
				t.Errorf("AtLeast(%s-rc1, %s) = %v", version, release, got)
			}
		}
	}
}

func TestAProgramMustHaveTheArchitectureOfTheAgent(t *testing.T) {
	dir := t.TempDir()
	native, foreign := filepath.Join(dir, "native"), filepath.Join(dir, "foreign")
	must(t, os.WriteFile(native, standInProgram(t, nil), 0o755))
	must(t, os.WriteFile(foreign, standInProgram(t, func(h *elf.Header64) { h.Machine = uint16(elf.EM_S390) }), 0o755))
	_, err := FileFor(foreign, foreign)
	must(t, err)
	_, err = FileFor(foreign, native)
	wantError(t, err, "the nodes are s390x")
	_, err = FileFor("", foreign)
	wantError(t, err, "built for s390x")
}
