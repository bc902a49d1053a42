package jepsen

import (
	"regexp"
	"time"
)

// readMaps reads EDN or JSON: one map after another, or one list of them.
func (s *source) readMaps(pairs *pairer) error {
	var closer byte
	if err := s.attempt(func() {
		if c, _ := s.peek(0); c == '[' {
			closer, s.pos = ']', s.pos+1
		} else if c == '(' {
			closer, s.pos = ')', s.pos+1
		}
	}); err != nil {
		return err
	}
	var (
		r            record
		start, line  int
		client, done bool
		first        = true
	)
	next := func() {
		start, s.ended = -1, false
		c, ok := s.peek(0)
		done = !ok || closer != 0 && c == closer
		switch {
		case !ok && closer != 0:
			s.fail("the history ends without its closing %c", closer)
		case ok && done:
			s.pos++
			if _, ok := s.peek(0); ok {
				s.fail("text follows the end of the history")
			}
		case ok:
			if s.json && closer != 0 && !first {
				s.expect(',')
				s.peek(0)
			}
			start = s.pos
			client = s.operation(&r)
		}
	}
	for ; ; first = false {
		used := s.cells.used
		err := s.attempt(next)
		if err != nil && closer == 0 && !first && s.tornMap(start, line) {
			pairs.h.Torn = s.lineAt(start)
			return nil
		}
		if err != nil || done {
			return err
		}
		line = s.lineAt(start)
		if client {
			if err := pairs.add(&r, line); err != nil {
				return err
			}
		}
		if !client || r.ending != typeInvoke && r.ending != typeOK {
			s.cells.used = used
		}
	}
}

// The fields of an operation that matter, as bits.
const (
	fieldType = 1 << iota
	fieldF
	fieldProcess
	fieldValue
	fieldKey
	fieldTime
	fieldFinal
)

func fieldOf(name []byte) int {
	switch string(name) {
	case "type":
		return fieldType
	case "f":
		return fieldF
	case "process":
		return fieldProcess
	case "value":
		return fieldValue
	case "key":
		return fieldKey
	case "time":
		return fieldTime
	case "final?":
		return fieldFinal
	}
	return 0
}

// operation reads one map, and reports whether it is a client's.
func (p *parser) operation(r *record) (client bool) {
	c, _ := p.peek(0)
	if c == '#' && !p.json {
		p.token()
		c, _ = p.peek(0)
	}
	if c != '{' {
		at := p.pos
		if p.value(false, 1); p.err == nil {
			p.pos = at
			p.unexpected("the { of an operation")
		}
		return false
	}
	*r = record{}
	opened, seen, typed := p.pos, 0, false
	p.pos++
	for first := true; p.more(opened, '}', first, 0); first = false {
		name := p.name()
		field := fieldOf(name)
		if seen&field != 0 {
			p.fail("the operation has its %s twice", name)
		}
		seen |= field
		if p.json {
			p.expect(':')
		}
		switch field {
		case fieldType:
			r.ending, typed = endingOf(p.name())
		case fieldF:
			r.f = p.value(true, 1)
		case fieldProcess:
			r.process, client = p.process()
		case fieldValue:
			r.value = p.value(true, 1)
		case fieldKey:
			r.key = p.value(true, 1)
		case fieldTime:
			var ns int64
			ns, r.timed = p.number()
			r.time = time.Duration(ns)
		case fieldFinal:
			kind, text := p.spelling(p.value(true, 1))
			r.final = kind == atomOther && text == "true"
		default:
			p.value(false, 1)
		}
	}
	// Elle needs no f in a transaction, and its own examples have no process either.
	if seen&fieldF == 0 && p.err == nil && p.isTransaction(r.value) {
		kind := byte(atomKeyword)
		if p.json {
			kind = atomString
		}
		r.f, client = p.atom(append([]byte{kind}, "txn"...)), client || seen&fieldProcess == 0
		seen |= fieldF | fieldProcess
	}
	var cause string
	switch {
	case p.err != nil:
		return false
	case seen&fieldType == 0:
		cause = "the operation has no type"
	case !typed:
		cause = "the type must be " + knownTypes
	case seen&fieldProcess == 0:
		cause = "the operation has no process"
	case client && seen&fieldF == 0:
		cause = "the operation has no f"
	default:
		return client
	}
	p.pos = opened
	p.fail("%s", cause)
	return false
}

// isTransaction reports whether v is a vector that is empty or begins with a vector.
func (vs *values) isTransaction(v Value) bool {
	items, ok := vs.Vector(v)
	if len(items) > 0 {
		_, ok = vs.Vector(items[0])
	}
	return ok
}

// name reads a keyword or a string without interning it, and skips anything else.
func (p *parser) name() []byte {
	switch c, _ := p.peek(1); {
	case c == ':' && !p.json:
		return p.token()[1:]
	case c == '"':
		if text := p.quoted(true); p.err == nil {
			return text[1:]
		}
	case p.json:
		p.unexpected("a string")
	default:
		p.value(false, 1)
	}
	return nil
}

var numeral = regexp.MustCompile(`^"?[-+]?\d+(\.\d*)?"?$`)

// process reads a client's number, and skips any other process. A number that a
// converter has turned into 1.0 or "1" is refused, or its client would go unjudged.
func (p *parser) process() (n int64, client bool) {
	p.peek(1)
	at := p.pos
	n, client = p.number()
	if !client && p.err == nil && numeral.Match(p.buf[at:p.pos]) {
		p.fail("the process %s is not a client's number: write it as a plain integer", Brief(string(p.buf[at:p.pos])))
	}
	return n, client
}

// number reads an integer without interning it, and skips anything else.
func (p *parser) number() (int64, bool) {
	if c, _ := p.peek(1); c-'0' > 9 && c != '-' && c != '+' {
		p.value(false, 1)
		return 0, false
	}
	at := p.pos
	if n, ok := integer(p.token()); ok || p.err != nil {
		return n, ok
	}
	p.pos = at
	return p.Int(p.value(true, 1))
}
