// Package symbols finds the places in a program at which it can be stopped: the
// entry of a function, its returns, or a line.
//
// A Go program is read through the tables that its runtime needs for stack
// traces, which stripping leaves in place. Any other program is read through its
// ELF symbols. Addresses are those of the linker; see [Program.Bias].
package symbols

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
)

// Program is what an executable says about its functions. It is safe for concurrent use.
type Program struct {
	image     *image
	table     *goTable // nil unless the program is written in Go
	functions map[string]*function
}

// A function has several bodies if it is generic or overloaded, and none if
// every call of it was inlined.
type function struct {
	name    string
	own     bool
	bodies  []body
	inlined []uint64 // the first instruction of each inlined copy
}

// A body spans the addresses from start to end. Each call passes entry once.
type body struct{ start, entry, end uint64 }

// Function is a function of a program.
type Function struct {
	Name    string
	Addr    uint64 // the entry of its first body, or else its first inlined copy
	Own     bool   // it is the server's own code, and no runtime's or unrelated library's
	Inlined bool   // it exists only as inlined copies
}

// Open reads the executable at path.
func Open(path string) (*Program, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func parse(data []byte) (*Program, error) {
	file, err := openELF(data)
	if err != nil {
		return nil, err
	}
	p := &Program{image: load(file, data), functions: map[string]*function{}}
	p.table, err = findGoTable(file, p.image)
	switch {
	case err != nil:
		return nil, err
	case p.table != nil:
		p.addGoFunctions(ownGoCode(bytes.NewReader(data), p.table))
	default:
		p.addELFFunctions(file)
	}
	return p, nil
}

func (p *Program) function(name string, own func(name string) bool) *function {
	f := p.functions[name]
	if f == nil {
		f = &function{name: name, own: own(name)}
		p.functions[name] = f
	}
	return f
}

// IsGo reports whether the program runs on Go's runtime.
func (p *Program) IsGo() bool { return p.table != nil }

// Bias is what to add to an address for a process whose AT_ENTRY is entry.
func (p *Program) Bias(entry uint64) uint64 { return entry - p.image.entry }

// All lists every function, by name.
func (p *Program) All() []Function {
	var all []Function
	for _, name := range slices.Sorted(maps.Keys(p.functions)) {
		f := p.functions[name]
		if len(f.bodies) > 0 {
			all = append(all, Function{Name: name, Addr: f.bodies[0].entry, Own: f.own})
		} else {
			all = append(all, Function{Name: name, Addr: f.inlined[0], Own: f.own, Inlined: true})
		}
	}
	return all
}

// Functions lists the server's own functions that have a body, by name. Of several
// names for one address it gives the first.
func (p *Program) Functions() []Function {
	var own []Function
	seen := map[uint64]bool{}
	for _, f := range p.All() {
		if f.Own && !f.Inlined && !seen[f.Addr] {
			seen[f.Addr] = true
			own = append(own, f)
		}
	}
	return own
}
