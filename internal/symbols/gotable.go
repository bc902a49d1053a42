package symbols

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"iter"
)

// A layout is where one generation of Go's linker puts things. debug/gosym reads
// the same tables, but neither the inlined calls nor the stack pointer.
type layout struct {
	offsets uint64 // in the header, of the offsets of the five tables
	pcSize  uint64 // 8 for an address, 4 for an offset from the start of the text
	funcID  uint64 // in a function's record, counted from after its pc

	// An inlined call's record. The size is 0 where they are not read.
	callSize, callID, callName, callSite uint64
}

// layouts are keyed by the number that opens the table.
var layouts = map[uint64]layout{
	0xfffffffa: {offsets: 24, pcSize: 8, funcID: 32},                                                      // Go 1.16
	0xfffffff0: {offsets: 32, pcSize: 4, funcID: 32, callSize: 20, callID: 2, callName: 12, callSite: 16}, // Go 1.18
	0xfffffff1: {offsets: 32, pcSize: 4, funcID: 36, callSize: 16, callID: 0, callName: 4, callSite: 8},   // Go 1.20
}

// Fields of a function's record, counted from after its pc.
const (
	fieldName        = 0
	fieldStackTable  = 12
	fieldFileTable   = 16
	fieldLineTable   = 20
	fieldTableCount  = 24
	fieldCompileUnit = 28
)

// goTable is the runtime's pclntab.
type goTable struct {
	layout
	names, units, files, values view
	funcs                       []goFunc
	funcData                    view   // holds the trees of inlined calls
	wrapperID                   uint64 // the funcID of code that the compiler made up
}

type goFunc struct {
	start, end uint64
	record     view
}

// findGoTable returns nil for a program that is not Go. It goes by the runtime's
// module data, which opens with pointers to the table and to the table's names,
// since sections are named differently by each linker and can be stripped.
func findGoTable(file *elf.File, im *image) (*goTable, error) {
	for _, s := range im.segments {
		if s.flags&elf.PF_W == 0 {
			continue
		}
		for module := s.data.from(-s.addr % 8); len(module) >= 8; module = module[8:] {
			header := im.at(module.u64(0), elf.PF_R)
			l, known := layouts[header.u32(0)]
			if known && module.u64(8) == module.u64(0)+header.u64(l.offsets) {
				return readGoTable(im, l, header, module), nil
			}
		}
	}
	if file.Section(".gopclntab") != nil {
		return nil, fmt.Errorf("%w, and cannot read the tables of the Go release that built this one: Go 1.16 to 1.26 are known", ErrUnsupported)
	}
	return nil, nil
}

func readGoTable(im *image, l layout, header, module view) *goTable {
	table := func(i uint64) view { return header.from(header.u64(l.offsets + 8*i)) }
	t := &goTable{layout: l, names: table(0), units: table(1), files: table(2), values: table(3)}

	// The header has a field for the start of the text too, but Go 1.26 leaves it zero.
	const moduleText = 22 * 8
	index := table(4)
	text, word := module.u64(moduleText), index.u32
	if l.pcSize == 8 {
		text, word = 0, index.u64
	}
	for i := range min(header.u64(8), uint64(len(index))/(2*l.pcSize)) {
		at := 2 * i * l.pcSize
		f := goFunc{start: text + word(at), end: text + word(at+2*l.pcSize), record: index.from(word(at + l.pcSize)).from(l.pcSize)}
		if f.start < f.end && im.isCode(f.start) && im.isCode(f.end-1) {
			t.funcs = append(t.funcs, f)
			t.wrapperID = max(t.wrapperID, f.record.u8(l.funcID)) // its value changes, but it is the last in every release
		}
	}
	t.findFuncData(im, module)
	return t
}

func (t *goTable) name(f goFunc) string { return t.names.text(f.record.u32(fieldName)) }

func (t *goTable) isWrapper(f goFunc) bool { return f.record.u8(t.funcID) == t.wrapperID }

// fileOffset says where in t.files the name of a function's nth file is.
func (t *goTable) fileOffset(f goFunc, n int64) uint64 {
	return t.units.u32(4 * (f.record.u32(fieldCompileUnit) + uint64(n)))
}

// A span is a stretch of instructions for which a table has one value.
type span struct {
	start, end uint64
	value      int64
}

// spans decodes the table at offset: pairs of a change in the value and a length.
func (t *goTable) spans(f goFunc, offset uint64) iter.Seq[span] {
	return func(yield func(span) bool) {
		if offset == 0 {
			return
		}
		data := t.values.from(offset)
		for s := (span{end: f.start, value: -1}); s.end < f.end; {
			change, n := binary.Varint(data)
			if n <= 0 || change == 0 && s.end != f.start {
				return
			}
			length, m := binary.Uvarint(data[n:])
			if m <= 0 || length > f.end-s.end {
				return
			}
			data = data[n+m:]
			s = span{s.end, s.end + length, s.value + change}
			if length > 0 && !yield(s) {
				return
			}
		}
	}
}

// entry is the first instruction that runs in the function's own frame. The stack
// check before it runs twice in a call that grows the stack or is preempted.
func (t *goTable) entry(f goFunc) uint64 {
	for s := range t.spans(f, f.record.u32(fieldStackTable)) {
		if s.value > 0 {
			return s.start
		}
	}
	return f.start
}

func (p *Program) addGoFunctions(own func(string) bool) {
	t := p.table
	for _, f := range t.funcs {
		// A wrapper calls the function that it is named after, so it would count each call twice.
		if !t.isWrapper(f) {
			fn := p.function(withoutTypeArguments(t.name(f)), own)
			fn.bodies = append(fn.bodies, body{f.start, t.entry(f), f.end})
		}
		for _, c := range t.inlinedCopies(f) {
			if p.image.isCode(c.start) {
				fn := p.function(withoutTypeArguments(c.name), own)
				fn.inlined = append(fn.inlined, c.start)
			}
		}
	}
}
