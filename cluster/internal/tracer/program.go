//go:build linux

package tracer

import (
	"debug/buildinfo"
	"debug/elf"
	"errors"
	"fmt"
	"go/version"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/symbols"
)

// Program is an executable file. Its addresses are those of the file, before any bias.
type Program struct {
	entry    uint64
	segments []*elf.Prog
	runners  runners
	// Symbols reads the program's tables at its first call, which is slow. It needs no lock.
	Symbols func() (*Table, error)

	// covered holds the true byte for every address that has ever had a trap, in any process.
	covered map[uint64]byte
	// instructions holds those that a thread may have to pass.
	instructions map[uint64]instruction
}

// Table is a program's symbols.
type Table struct {
	*symbols.Program
	// Functions sorts the program's names only once, since coverage asks for them at every step.
	Functions func() []symbols.Function
}

// runners says what runs a program's code, and how to tell one from another.
type runners int

const (
	plainThreads runners = iota
	goroutinesInRegister
	goroutinesInVariable
)

// place is an address in a program.
type place struct {
	program *Program
	address uint64
}

// programs has one Program for each file, so that they can be compared.
type programs struct {
	mu     sync.Mutex
	byFile map[fileID]*Program
}

// fileID stays the same if a running program's file is touched, and changes if
// another program is written over it: the first page has the build ID.
type fileID struct {
	device, inode uint64
	size          int64
	firstPage     [4096]byte
}

// Supported returns an error unless breakpoints can work on this architecture.
func Supported() error {
	if runtime.GOARCH != "amd64" {
		return fmt.Errorf("%w: they work only on amd64, and this is %s", wire.ErrUntraceable, runtime.GOARCH)
	}
	return nil
}

// Open returns the program in a file, which it keeps open. It needs no lock.
func (t *Tracer) Open(path string) (*Program, error) {
	if err := Supported(); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	id := fileID{device: stat.Dev, inode: stat.Ino, size: stat.Size}
	if _, err := file.ReadAt(id.firstPage[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, file.Close())
	}
	t.programs.mu.Lock()
	defer t.programs.mu.Unlock()
	if known := t.programs.byFile[id]; known != nil {
		return known, file.Close()
	}
	program, err := readProgram(file)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %s is no program for amd64: %w", wire.ErrUntraceable, path, err), file.Close())
	}
	if t.programs.byFile == nil {
		t.programs.byFile = map[fileID]*Program{}
	}
	t.programs.byFile[id] = program
	return program, nil
}

func readProgram(file *os.File) (*Program, error) {
	parsed, err := elf.NewFile(file)
	if err != nil {
		return nil, err
	}
	if parsed.Machine != elf.EM_X86_64 || parsed.Class != elf.ELFCLASS64 {
		return nil, fmt.Errorf("it is for %v", parsed.Machine)
	}
	p := &Program{entry: parsed.Entry, segments: parsed.Progs, covered: map[uint64]byte{}, instructions: map[uint64]instruction{}}
	p.Symbols = sync.OnceValues(func() (*Table, error) {
		table, err := symbols.Open(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
		if err != nil {
			return nil, fmt.Errorf("%w: %w", wire.ErrUntraceable, err)
		}
		return &Table{table, sync.OnceValue(table.Functions)}, nil
	})
	if info, err := buildinfo.Read(file); err == nil {
		p.runners = goroutinesInRegister
		// Experiments follow the version.
		if release, _, _ := strings.Cut(info.GoVersion, " "); version.IsValid(release) && version.Compare(release, "go1.17") < 0 {
			p.runners = goroutinesInVariable
		}
	}
	return p, nil
}

// code returns the bytes from an address on, as the file has them.
func (p *Program) code(address uint64) (code [maxLength]byte, err error) {
	for _, s := range p.segments {
		if s.Type != elf.PT_LOAD || s.Flags&elf.PF_X == 0 || address-s.Vaddr >= s.Filesz {
			continue
		}
		_, err = s.ReadAt(code[:], int64(address-s.Vaddr))
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return code, err
	}
	return code, fmt.Errorf("the program has no code at %#x", address)
}

// cover prepares an address for a trap that is taken out at its first hit.
func (p *Program) cover(address uint64) error {
	if _, done := p.covered[address]; done {
		return nil
	}
	code, err := p.code(address)
	if err != nil {
		return err
	}
	if code[0] == trap {
		return fmt.Errorf("the program has a trap of its own at %#x", address)
	}
	p.covered[address] = code[0]
	return nil
}

// displace prepares an address for a trap that threads pass.
func (p *Program) displace(address uint64) error {
	code, err := p.code(address)
	if err != nil {
		return err
	}
	decoded, err := decode(code)
	if err != nil {
		return err
	}
	p.instructions[address] = decoded
	return p.cover(address)
}
