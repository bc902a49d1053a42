package jepsen

import (
	"errors"
	"fmt"
	"slices"
)

// A parser reads EDN or JSON values from a window of the input. JSON is so
// nearly a subset of EDN that one parser serves.
//
// Its first error sticks and moves it to the end of the window, so that loops
// need only stop when nothing is left.
type parser struct {
	*values
	buf []byte
	pos int
	// whole means that the input ends where the window does.
	whole bool
	json  bool
	// ended means that the parser met the end of the input before any fault.
	ended bool
	// full, if set, reports whether the history has outgrown its memory.
	full func() bool

	err   error
	errAt int

	stack   []Value
	scratch []byte
}

// errShort means that the window ended too soon, and the parse must be repeated
// with more.
var errShort = errors.New("more input is needed")

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err, p.errAt = fmt.Errorf(format, args...), p.pos
	}
	p.pos = len(p.buf)
}

// starved notes that the window has run out, and reports whether the input goes on.
func (p *parser) starved() bool {
	switch {
	case p.err != nil:
	case p.whole:
		p.ended = true
	default:
		p.err = errShort
	}
	p.pos = len(p.buf)
	return !p.whole
}

// unclosed fails at the opening of something that the input never closes.
func (p *parser) unclosed(at int) {
	if !p.starved() {
		p.pos = at
		p.fail("this %c is never closed", p.buf[at])
	}
}

// The classes of byte.
const (
	blank      = 1 << iota // separates in both syntaxes
	endsToken              // cannot be part of a symbol, keyword or number
	beginsSkip             // may start something to skip in EDN
)

var classes = func() (t [256]uint8) {
	for c := range byte(' ') {
		t[c] = endsToken
	}
	for _, c := range []byte(" \t\n\r\f") {
		t[c] = blank | endsToken | beginsSkip
	}
	for _, c := range []byte(`()[]{}",;`) {
		t[c] = endsToken
	}
	for _, c := range []byte(",;#") {
		t[c] |= beginsSkip
	}
	return t
}()

// peek moves to the next thing that matters and returns its first byte.
func (p *parser) peek(depth int) (c byte, ok bool) {
	buf := p.buf
	for i := p.pos; i < len(buf); i++ {
		switch c := buf[i]; {
		case classes[c]&beginsSkip == 0:
			p.pos = i
			return c, true
		case classes[c]&blank != 0, c == ',' && !p.json:
		case c == ';' && !p.json:
			for i < len(buf) && buf[i] != '\n' {
				i++
			}
		case c == '#' && !p.json && i+1 < len(buf) && buf[i+1] == '_':
			p.pos = i + 2
			p.value(false, depth+1)
			i = p.pos - 1
		case c == '#' && i+1 == len(buf) && p.starved():
		default:
			p.pos = i
			return c, true
		}
	}
	p.starved()
	return 0, false
}

// more reports whether the collection that opened at a position has another
// item, and consumes its closing bracket if not.
func (p *parser) more(opened int, closer byte, first bool, depth int) bool {
	c, ok := p.peek(depth)
	switch {
	case !ok:
		p.unclosed(opened)
		return false
	case c == closer:
		p.pos++
		return false
	case p.json && !first:
		p.expect(',')
	}
	return p.err == nil
}

// expect consumes one of JSON's separators.
func (p *parser) expect(want byte) {
	if c, ok := p.peek(0); ok && c == want {
		p.pos++
	} else {
		p.unexpected(fmt.Sprintf("%q", want))
	}
}

func (p *parser) unexpected(want string) {
	if p.pos < len(p.buf) {
		p.fail("found %q where %s belongs", p.buf[p.pos:p.pos+1], want)
	} else {
		p.fail("the text ends where %s belongs", want)
	}
}

// value reads one value. Unless it is to build it, it only checks its form.
func (p *parser) value(build bool, depth int) Value {
	if depth > MaxDepth {
		p.fail("values are nested more than %d deep", MaxDepth)
		return Nil
	}
	c, ok := p.peek(depth)
	switch {
	case !ok:
	case c == '"':
		if text := p.quoted(build); build && p.err == nil {
			return p.atom(text)
		}
		return Nil
	case c == '[':
		return p.collect(shapeVector, ']', build, depth)
	case c == '{':
		return p.collect(shapeMap, '}', build, depth)
	case c == '(' && !p.json:
		return p.collect(shapeVector, ')', build, depth)
	case c == '#' && !p.json:
		return p.dispatch(build, depth)
	case classes[c]&endsToken == 0:
		return p.scalar(build)
	}
	p.unexpected("a value")
	return Nil
}

// weighEvery is how many items are collected between two looks at the memory.
const weighEvery = 1 << 12

// workingSize is the memory for each item of the widest collection, beside its cell.
// The parser and the checkers each make a few copies of the collection at hand.
const workingSize = 16

// makeRoom prepares for more items of a long collection, which can outgrow the
// memory by itself.
func (p *parser) makeRoom() {
	p.widest = max(p.widest, len(p.stack))
	if p.full != nil && p.full() {
		p.fail("%w", ErrTooLarge)
	} else if cap(p.stack)-len(p.stack) < weighEvery {
		// Left to append, a long slice grows by quarters, and leaves four times its size as garbage.
		p.stack = slices.Grow(p.stack, len(p.stack))
	}
}

func (p *parser) collect(shape int, closer byte, build bool, depth int) Value {
	opened, base := p.pos, len(p.stack)
	p.pos++
	for first := true; p.more(opened, closer, first, depth); first = false {
		item := p.value(build, depth+1)
		if shape == shapeMap && p.json {
			p.expect(':')
			if build {
				p.stack = append(p.stack, item)
			}
			item = p.value(build, depth+1)
		}
		if build {
			p.stack = append(p.stack, item)
			if len(p.stack)%weighEvery == 0 {
				p.makeRoom()
			}
		}
	}
	items := p.stack[base:]
	p.stack = p.stack[:base]
	if shape == shapeMap && len(items)%2 == 1 && p.err == nil {
		p.pos = opened
		p.fail("a key of this map has no value")
	}
	if !build || p.err != nil {
		return Nil
	}
	return p.collection(shape, items)
}

// dispatch reads what starts with #: a set, a pattern, a symbolic value such as
// ##Inf, or a tagged value, whose tag is dropped.
func (p *parser) dispatch(build bool, depth int) Value {
	if p.pos+1 < len(p.buf) {
		switch p.buf[p.pos+1] {
		case '{':
			p.pos++
			return p.collect(shapeSet, '}', build, depth)
		case '#', '\'':
			return p.scalar(build)
		}
	}
	p.token()
	return p.value(build, depth+1)
}
