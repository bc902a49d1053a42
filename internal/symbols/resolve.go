package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/arch/x86/x86asm"
)

// Moment is when in a call to stop.
type Moment int

// The moments of a call.
const (
	Entry Moment = iota
	Return
)

// Point is a place in the source, and the instructions that stand for it.
type Point struct {
	Name  string // in full
	Addrs []uint64
}

func newPoint(name string, addrs []uint64) Point {
	return Point{name, slices.Compact(slices.Sorted(slices.Values(addrs)))}
}

// NameError says that a name gives no point in a program.
type NameError struct{ Reason string }

func (e *NameError) Error() string { return e.Reason }

func refuse(format string, args ...any) error { return &NameError{fmt.Sprintf(format, args...)} }

var fileAndLine = regexp.MustCompile(`^(.*[^:]):(\d{1,9})$`)

// IsLine reports whether name has the form file:line.
func IsLine(name string) bool { return fileAndLine.MatchString(name) }

// Resolve finds a function or a file:line, given in full or by its end. Its error is a [*NameError].
func (p *Program) Resolve(name string, at Moment) (Point, error) {
	if parts := fileAndLine.FindStringSubmatch(name); parts != nil {
		if at == Return {
			return Point{}, refuse("%s is a line, and only a function returns", name)
		}
		line, _ := strconv.ParseInt(parts[2], 10, 64)
		return p.resolveLine(parts[1], line)
	}
	f := p.functions[name]
	if f == nil {
		full, err := match("function", name, slices.Sorted(maps.Keys(p.functions)), Plain)
		if err != nil {
			return Point{}, err
		}
		f = p.functions[full]
	}
	if at == Return {
		return p.returns(f)
	}
	addrs := slices.Clone(f.inlined)
	for _, b := range f.bodies {
		addrs = append(addrs, b.entry)
	}
	return newPoint(f.name, addrs), nil
}

func (p *Program) returns(f *function) (Point, error) {
	if len(f.bodies) == 0 {
		return Point{}, refuse("%s exists only inlined, and an inlined copy has no return: stop at its call, or at a line", f.name)
	}
	endbr64 := []byte{0xf3, 0x0f, 0x1e, 0xfa} // which the decoder does not know
	var addrs []uint64
	for _, b := range f.bodies {
		code := p.image.at(b.start, elf.PF_X).first(b.end - b.start)
		for at := 0; at < len(code); {
			if bytes.HasPrefix(code[at:], endbr64) {
				at += len(endbr64)
				continue
			}
			// A guess at an instruction's length could put a breakpoint inside the next one.
			inst, err := x86asm.Decode(code[at:], 64)
			if err != nil || inst.Op == 0 {
				return Point{}, refuse("the returns of %s cannot be found, since it has an unknown instruction at %#x: stop at its call", f.name, b.start+uint64(at))
			}
			if inst.Op == x86asm.RET {
				addrs = append(addrs, b.start+uint64(at))
			}
			at += inst.Len
		}
	}
	if len(addrs) == 0 {
		return Point{}, refuse("%s has no return instruction: it never ends, or ends in a jump to another function", f.name)
	}
	return newPoint(f.name, addrs), nil
}
