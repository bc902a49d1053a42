package jepsen

import (
	"bytes"
	"strings"
)

// A writer that is killed leaves its last line cut short, with no line break.
// Leaving that line out is safe, since its operation then counts as one that may
// or may not have happened. A line that is wrong in any other way stays an error.

// tornMap reports whether the map that failed to parse from start on is alone on
// the last line, and failed because the input ends. The one before began on line before.
func (s *source) tornMap(start, before int) bool {
	if !s.ended || start < 0 {
		return false
	}
	rest := s.buf[start:]
	return (rest[0] == '{' || rest[0] == '#') && bytes.IndexByte(rest, '\n') < 0 && s.lineAt(start) > before
}

// tornStart reports whether text is an operation that ends before its f.
func tornStart(text []byte) bool {
	process, rest := word(text)
	kind, rest := word(rest)
	if _, numbered := integer(process); !numbered || len(rest) > 0 {
		return false
	}
	for _, whole := range []string{":invoke", ":ok", ":fail", ":info"} {
		if strings.HasPrefix(whole, string(kind)) {
			return true
		}
	}
	return false
}

// addLast adds an event whose last word ends the file, and so may have been longer.
func (p *pairer) addLast(r *record, line int) error {
	h, op := p.h, p.open[int32(r.process)]
	begins := func(part, whole Value) bool { return part != whole && strings.HasPrefix(h.Text(whole), h.Text(part)) }
	var torn bool
	switch _, isInt := h.Int(r.value); {
	case r.ending == typeInvoke:
		// Nothing returns after this call, so its value need only have the right type.
		torn = r.value != Nil && !isInt
	case op == nil:
	case r.ending == typeOK:
		torn = begins(r.value, op.In)
	default:
		torn = begins(r.f, op.F)
	}
	if torn {
		h.Torn = line
		return nil
	}
	if r.ending == typeOK && op != nil && r.value != Nil && r.value != op.In {
		h.Unsure = op
	}
	return p.add(r, line)
}
