package symbols

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const store = "example.org/team/server/store."

func buildGo(t testing.TB, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "sample")
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", out}, flags)...)
	cmd.Dir = "testdata/gosample"
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=")
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return out
}

func buildNative(t testing.TB, flags ...string) string {
	t.Helper()
	machine, _ := exec.Command("g++", "-dumpmachine").Output()
	if !strings.HasPrefix(string(machine), "x86_64") || !strings.Contains(string(machine), "linux") {
		t.Skip("needs g++ for Linux on amd64")
	}
	out := filepath.Join(t.TempDir(), "sample")
	if said, err := exec.Command("g++", append(flags, "-fcf-protection", "-o", out, "testdata/sample.cc")...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return out
}

func open(t *testing.T, path string) *Program {
	t.Helper()
	p, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func resolve(t *testing.T, p *Program, name string, at Moment) Point {
	t.Helper()
	point, err := p.Resolve(name, at)
	if err != nil {
		t.Fatal(err)
	}
	return point
}

// linked returns where the linker's own symbol table puts a function.
func linked(t *testing.T, path, name string) (start, end uint64) {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	all, _ := file.Symbols()
	i := slices.IndexFunc(all, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no symbol %s", name)
	}
	return all[i].Value, all[i].Value + all[i].Size
}

func TestGoProgram(t *testing.T) {
	path := buildGo(t)
	p, stripped := open(t, path), open(t, buildGo(t, "-ldflags=-s -w"))
	if !p.IsGo() || !slices.Equal(p.All(), stripped.All()) {
		t.Error("stripping changed the functions")
	}

	for _, c := range []struct {
		name      string
		at        Moment
		full, in  string
		addresses int
	}{
		{"Log.Save", Entry, store + "(*Log).Save", store + "(*Log).Save", 1},
		{"store.(*Log).Save", Return, store + "(*Log).Save", store + "(*Log).Save", 2},
		{"Twice", Entry, store + "Size.Twice", store + "Size.Twice", 1},
		{"Bump", Entry, store + "Bump", "main.main", 2},
		{"BumpThrough", Entry, store + "BumpThrough", "main.main", 1},
		{"First", Entry, store + "First[...]", "", 2},
		{"store/store.go:13", Entry, "/store/store.go:13", store + "(*Log).Save", 1},
		{"store.go:25", Entry, "/store/store.go:25", "main.main", 2},
	} {
		point := resolve(t, stripped, c.name, c.at)
		if !strings.HasSuffix(point.Name, c.full) || len(point.Addrs) != c.addresses {
			t.Errorf("%s: got %x, want %s at %d addresses", c.name, point, c.full, c.addresses)
		}
		if c.in == "" {
			continue
		}
		start, end := linked(t, path, c.in)
		if point.Addrs[0] < start || slices.Max(point.Addrs) >= end {
			t.Errorf("%s: %x is outside %s", c.name, point.Addrs, c.in)
		}
	}

	start, _ := linked(t, path, store+"(*Log).Save")
	if entry := resolve(t, p, "Log.Save", Entry).Addrs[0]; entry <= start || entry > start+32 {
		t.Errorf("the entry is %d bytes into the function, and should follow the stack check", entry-start)
	}
	for _, addr := range resolve(t, p, "Log.Save", Return).Addrs {
		if op := p.image.at(addr, elf.PF_X)[0]; op != 0xc3 {
			t.Errorf("the return at %#x is the opcode %#x", addr, op)
		}
	}

	var own []string
	for _, f := range p.Functions() {
		if f.Name != "main.init" { // which not every release of Go needs
			own = append(own, Short(f.Name))
		}
	}
	if want := []string{"store.(*Log).Save", "store.First[...]", "store.Size.Twice", "main.main"}; !slices.Equal(own, want) {
		t.Errorf("the own functions are %q, want %q", own, want)
	}

	for _, c := range []struct {
		name string
		at   Moment
		want string
	}{
		{"Log.Sav", Entry, `the nearest is "` + store + `(*Log).Save"`},
		{"og.Save", Entry, "unknown function"},
		{"", Entry, "unknown function"},
		{"Save", Entry, "example.com/dep.Save, " + store + "(*Log).Save"},
		{"Bump", Return, "only inlined"},
		{"store.go:12", Entry, "nearest: store.go:10, store.go:13"},
		{"store.go:13", Return, "only a function returns"},
		{"storre.go:13", Entry, `store/store.go"`},
	} {
		_, err := p.Resolve(c.name, c.at)
		if _, isName := errors.AsType[*NameError](err); !isName || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestNativeProgram(t *testing.T) {
	path := buildNative(t)
	p := open(t, path)
	start, end := linked(t, path, "setCommand")
	if got := resolve(t, p, "setCommand", Entry).Addrs; p.IsGo() || !slices.Equal(got, []uint64{start}) {
		t.Errorf("the entry is %x, want %x", got, start)
	}
	if got := resolve(t, p, "setCommand", Return).Addrs; !slices.Equal(got, []uint64{end - 1}) {
		t.Errorf("the return is %x, want %x", got, end-1)
	}
	if got := resolve(t, p, "Log::append", Entry); got.Name != "db::Log::append" || len(got.Addrs) != 2 {
		t.Errorf("the overloads are %v", got)
	}
	var own []string
	for _, f := range p.Functions() {
		own = append(own, f.Name)
	}
	if want := []string{"db::Log::append", "hidden", "main", "setCommand"}; !slices.Equal(own, want) {
		t.Errorf("the own functions are %q, want %q", own, want)
	}
	if _, err := p.Resolve("sample.cc:10", Entry); err == nil {
		t.Error("a line of C++ was resolved")
	}

	exported := open(t, buildNative(t, "-s", "-rdynamic"))
	resolve(t, exported, "setCommand", Entry)
	if _, err := exported.Resolve("hidden", Entry); err == nil {
		t.Error("a stripped function was resolved")
	}
	if _, err := open(t, buildNative(t, "-s")).Resolve("main", Entry); !strings.Contains(fmt.Sprint(err), "stripped") {
		t.Errorf("without symbols: %v", err)
	}
}

func TestSymbolsAreMadeReadable(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN2db3Log6appendIiEEvT_":                   "db::Log::append",
		"_ZN5store3wal3Wal4sync17h0123456789abcdefE": "store::wal::Wal::sync",
		"_RNvNtCs1234_5store3wal4sync":               "store::wal::sync",
		"flush.isra.0":                               "flush",
		"_Z":                                         "_Z",
	} {
		if got := readable(symbol); got != want {
			t.Errorf("%s is %q, want %q", symbol, got, want)
		}
	}
}

func TestARustMethodBelongsWithItsType(t *testing.T) {
	for name, own := range map[string]bool{
		"<db::Wal>::sync": true, "<&mut db::Wal as core::ops::Drop>::drop": true,
		"<&str as core::fmt::Debug>::fmt": false, "<alloc::vec::Vec as db::Log>::push": false, "<": false,
	} {
		if ownNativeCode(name) != own {
			t.Errorf("%s: own should be %v", name, own)
		}
	}
	if _, err := match("function", "Wal::sync", []string{"<db::Wal>::sync"}, Plain); err != nil {
		t.Error(err)
	}
}

func TestShortNamesKeepThePackage(t *testing.T) {
	for name, want := range map[string]string{
		"example.org/db/v3/wal.(*WAL).Save": "wal.(*WAL).Save",
		"example.org/raft/v3.(*node).Step":  "raft/v3.(*node).Step",
		"example.org/db@v1.2.0/wal.go:12":   "wal.go:12",
		"db::Log::append":                   "db::Log::append",
	} {
		if got := Short(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestAProjectsOwnModulesShareAPublisher(t *testing.T) {
	for path, want := range map[string]string{"go.example.org/db/server/v3": "go.example.org", "github.com/team/db/cmd": "github.com/team", "server": "server"} {
		if got := publisher(path); got != want {
			t.Errorf("%s is published by %q, want %q", path, got, want)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	arm := make([]byte, 64)
	copy(arm, "\x7fELF\x02\x01\x01")
	arm[18], arm[20] = byte(elf.EM_AARCH64), 1
	for data, want := range map[string]string{"#!/bin/sh\n": "a script", "": "ELF", string(arm): "aarch64"} {
		if _, err := parse([]byte(data)); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzParse overwrites a part of a real program, since no random file would get as far as the tables.
func FuzzParse(f *testing.F) {
	var programs [][]byte
	for _, path := range []string{buildGo(f, "-ldflags=-s -w"), "/bin/sh"} {
		if data, err := os.ReadFile(path); err == nil {
			programs = append(programs, data)
		}
	}
	for i := range uint32(8) {
		f.Add(uint8(i), i*150_001, []byte(strings.Repeat("\xff\x7f\x00", 999)), "store.go:13")
	}
	f.Fuzz(func(t *testing.T, which uint8, offset uint32, damage []byte, name string) {
		data := slices.Clone(programs[int(which)%len(programs)])
		copy(data[int(offset)%len(data):], damage)
		p, err := parse(data)
		if err != nil {
			return
		}
		p.Functions()
		for _, name := range []string{name, "Log.Save", "Bump"} {
			for _, at := range []Moment{Entry, Return} {
				point, err := p.Resolve(name, at)
				if err == nil && (len(point.Addrs) == 0 || !p.image.isCode(point.Addrs[0])) {
					t.Errorf("%s is at %x, which is not code", name, point.Addrs)
				}
			}
		}
	})
}
