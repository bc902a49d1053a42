//go:build linux

package tracer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// image is a program as one process has loaded it.
type image struct {
	program *Program
	// bias is added to the program's addresses. It is 0 unless the program is position-independent.
	bias   uint64
	memory *os.File
	// traps holds the program's addresses at which there may be a trap.
	traps map[uint64]bool
}

var errExecuting = errors.New("the process is executing another program")

// openImage is for a process that is attached.
func (t *Tracer) openImage(pid int) (_ *image, err error) {
	// While a process's first thread has no memory, as in the middle of an exec, its files in /proc are root's.
	defer func() {
		if errors.Is(err, fs.ErrPermission) {
			err = errExecuting
		}
	}()
	program, bias, err := t.locate(pid)
	if err != nil {
		return nil, err
	}
	// The file stays with the memory that the process has now, whatever it executes later.
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	programNow, biasNow, err := t.locate(pid)
	if err != nil || programNow != program || biasNow != bias {
		return nil, errors.Join(errExecuting, memory.Close())
	}
	return &image{program: program, bias: bias, memory: memory, traps: map[uint64]bool{}}, nil
}

// locate returns the program of a process, and its bias there.
func (t *Tracer) locate(pid int) (*Program, uint64, error) {
	program, err := t.Open(fmt.Sprintf("/proc/%d/exe", pid))
	if err != nil {
		return nil, 0, err
	}
	vector, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	if err != nil {
		return nil, 0, err
	}
	const atEntry = 9
	for pair := range slices.Chunk(vector, 16) {
		if len(pair) == 16 && binary.LittleEndian.Uint64(pair) == atEntry {
			return program, binary.LittleEndian.Uint64(pair[8:]) - program.entry, nil
		}
	}
	return nil, 0, errExecuting
}

func (p *process) closeImage() {
	if p.image != nil {
		_ = p.image.memory.Close()
		p.image = nil
	}
}

// set leaves traps at the wanted addresses and nowhere else. The process may be
// running, since only first bytes of instructions change.
func (m *image) set(wanted map[uint64]bool) error {
	maps.Copy(m.traps, wanted)
	// Coverage has thousands of traps, so they are written by the page.
	const pageSize = 4096
	pages := map[uint64][]uint64{}
	for address := range m.traps {
		start := address &^ (pageSize - 1)
		pages[start] = append(pages[start], address)
	}
	page := make([]byte, pageSize)
	for start, addresses := range pages {
		if err := m.read(start+m.bias, page); err != nil {
			return err
		}
		changed := false
		for _, address := range addresses {
			want := m.program.covered[address]
			if wanted[address] {
				want = trap
			}
			changed = changed || page[address-start] != want
			page[address-start] = want
		}
		if !changed {
			continue
		}
		if err := m.write(start+m.bias, page); err != nil {
			return err
		}
	}
	m.traps = wanted
	return nil
}

// remove takes one trap out.
func (m *image) remove(address uint64) error {
	delete(m.traps, address)
	return m.write(address+m.bias, []byte{m.program.covered[address]})
}

func (m *image) read(address uint64, data []byte) error {
	_, err := m.memory.ReadAt(data, int64(address))
	return err
}

func (m *image) write(address uint64, data []byte) error {
	_, err := m.memory.WriteAt(data, int64(address))
	return err
}

func (m *image) writeWord(address, word uint64) error {
	return m.write(address, binary.LittleEndian.AppendUint64(nil, word))
}

// runner is a goroutine in a Go program, and a thread in any other.
type runner struct {
	pid int
	id  uint64
}

// runner tells who has met a trap. A goroutine that is preempted there can come back on any thread.
func (m *image) runner(th *thread, regs *unix.PtraceRegs) runner {
	who := runner{th.process.pid, uint64(th.tid)}
	switch m.program.runners {
	case goroutinesInRegister:
		who.id = goroutineRegister(regs)
	case goroutinesInVariable:
		var word [8]byte
		if m.read(goroutineVariable(regs), word[:]) == nil {
			who.id = binary.LittleEndian.Uint64(word[:])
		}
	case plainThreads:
	}
	return who
}
