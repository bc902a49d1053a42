package jepsen

import (
	"bytes"
	"errors"
	"fmt"
)

// readLines reads history.txt or jepsen.log. A log also holds other lines, and
// may repeat its operations bare at the end. So if any operation has a logger's
// prefix, only those are read, and a fault in a bare line counts only if none has.
func (s *source) readLines(pairs *pairer) error {
	var (
		bareErr error
		line    []byte
		r       record
		p       = parser{values: s.values, whole: true, full: s.full}
		// unbroken means that the line is the last, and has no line break.
		unbroken bool
		// inError means that the latest operation ended in free text, which may have more lines.
		inError bool
	)
	next := func() {
		line = s.buf[s.pos:]
		if n := bytes.IndexByte(line, '\n'); n >= 0 {
			line, s.pos = line[:n], s.pos+n+1
		} else {
			unbroken = !s.starved()
		}
	}
	for number := 1; s.pos < len(s.buf) || !s.whole; number++ {
		if err := s.attempt(next); err != nil {
			return err
		}
		text, logged := afterPrefix(line)
		if logged && pairs.h.Format != Log {
			pairs.reset()
			pairs.h.Format, bareErr = Log, nil
		}
		text = bytes.TrimSpace(text)
		if len(text) == 0 || !logged && (pairs.h.Format == Log || bareErr != nil) {
			continue
		}
		if inError && !isOperation(text) && !isDamaged(text) {
			continue
		}
		p.buf, p.pos, p.err, p.ended = text, 0, nil, false
		client := p.fields(&r)
		inError = !client || r.ending == typeFail || r.ending == typeInfo || p.pos < len(text)
		var err error
		switch {
		case p.err != nil && unbroken && pairs.h.Events > 0 && (p.ended || tornStart(text)):
			pairs.h.Torn = number
		case p.err != nil:
			err = faultAt(number, p.err)
		case !client:
		case unbroken && p.ended && bytes.HasSuffix(line, text):
			err = pairs.addLast(&r, number)
		default:
			err = pairs.add(&r, number)
		}
		if err != nil && (logged || errors.Is(err, ErrTooLarge)) {
			return err
		}
		bareErr = err
	}
	return bareErr
}

// afterPrefix returns the operation that a line of a log holds, or else the line.
func afterPrefix(line []byte) (text []byte, logged bool) {
	if isOperation(line) {
		return line, false
	}
	for rest, found := line, true; found; {
		_, rest, found = bytes.Cut(rest, []byte("jepsen."))
		if !found {
			break
		}
		for _, logger := range []string{"util - ", "util: ", "util ", "print - ", "print: ", "print "} {
			if text, ok := bytes.CutPrefix(rest, []byte(logger)); ok {
				if isOperation(text) {
					return text, true
				}
				return line, false
			}
		}
	}
	return line, false
}

// isOperation reports whether text starts with a process and then a keyword.
func isOperation(text []byte) bool {
	process, rest := word(text)
	kind, _ := word(rest)
	_, numbered := integer(process)
	return (numbered || bytes.HasPrefix(process, []byte(":"))) && bytes.HasPrefix(kind, []byte(":"))
}

// isDamaged reports whether text that is no operation was meant to be one. It
// must not be skipped as part of an error, or its operation would go unjudged.
func isDamaged(text []byte) bool {
	first, rest := word(text)
	second, _ := word(rest)
	name, keyword := bytes.CutPrefix(second, []byte(":"))
	_, typed := endingOf(name)
	return typed && (keyword || numeral.Match(first))
}

func word(text []byte) (first, rest []byte) {
	from := 0
	for from < len(text) && classes[text[from]]&blank != 0 {
		from++
	}
	to := from
	for to < len(text) && classes[text[to]]&blank == 0 {
		to++
	}
	return text[from:to], text[to:]
}

// fields reads "process type f value [error]", and reports whether it is a client's.
func (p *parser) fields(r *record) (client bool) {
	if !isOperation(p.buf) {
		p.err = fmt.Errorf("%q is not an operation in any of Jepsen's formats", Brief(string(p.buf)))
		return false
	}
	process, rest := word(p.buf)
	kind, rest := word(rest)
	*r = record{}
	r.process, client = integer(process)
	if !client {
		return false
	}
	var typed bool
	r.ending, typed = endingOf(kind[1:])
	if !typed {
		p.err = errors.New("the type must be " + knownTypes)
		return false
	}
	p.pos = len(p.buf) - len(rest)
	r.f = p.value(true, 1)
	// Other completions carry free text, if anything.
	if r.ending == typeInvoke || r.ending == typeOK {
		r.value = p.value(true, 1)
	}
	return true
}
