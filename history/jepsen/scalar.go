package jepsen

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// token reads a symbol, keyword or number.
func (p *parser) token() []byte {
	buf, from := p.buf, p.pos
	i := from
	if i < len(buf) && buf[i] == '\\' {
		// A character, which may well be a bracket.
		i = min(i+2, len(buf))
	}
	for i < len(buf) && classes[buf[i]]&endsToken == 0 {
		i++
	}
	p.pos = i
	if i == len(buf) {
		p.starved()
	}
	return buf[from:i]
}

func (p *parser) scalar(build bool) Value {
	token := p.token()
	if p.err != nil || !build && !p.json {
		return Nil
	}
	if n, ok := integer(token); ok {
		if !build {
			return Nil
		}
		return p.integer(n)
	}
	kind := byte(atomOther)
	switch {
	case p.json && !json.Valid(token):
		p.fail("%s is not a JSON value", Brief(string(token)))
		return Nil
	case !build, p.json && string(token) == "null", string(token) == "nil":
		return Nil
	case token[0] == ':':
		kind, token = atomKeyword, token[1:]
	default:
		// Integers with a plus sign, an N, or more digits than the fast path takes.
		digits := bytes.TrimSuffix(bytes.TrimPrefix(token, []byte("+")), []byte("N"))
		if rest := bytes.TrimPrefix(digits, []byte("-")); len(rest) > 0 && len(bytes.TrimLeft(rest, "0123456789")) == 0 {
			if n, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
				return p.integer(n)
			}
			kind, token = atomInteger, digits
		}
	}
	p.scratch = append(append(p.scratch[:0], kind), token...)
	return p.atom(p.scratch)
}

// integer parses the plain integers that cannot overflow.
func integer(token []byte) (n int64, ok bool) {
	negative := len(token) > 0 && token[0] == '-'
	if negative {
		token = token[1:]
	}
	if len(token) == 0 || len(token) > 18 {
		return 0, false
	}
	for _, c := range token {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if negative {
		n = -n
	}
	return n, true
}

// quoted reads a string. If asked to, it returns its spelling as an atom, which
// lasts until the next call.
func (p *parser) quoted(build bool) []byte {
	buf, opened, escaped := p.buf, p.pos, false
	i := opened + 1
	for ; i < len(buf) && buf[i] != '"'; i++ {
		if buf[i] == '\\' {
			i, escaped = i+1, true
		}
	}
	if i >= len(buf) {
		p.unclosed(opened)
		return nil
	}
	p.pos = i + 1
	if !build || !escaped {
		return buf[opened:i]
	}
	return p.unescape(buf[opened:i])
}

func (p *parser) unescape(text []byte) []byte {
	out := p.scratch[:0]
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' {
			out = append(out, text[i])
			continue
		}
		r, ok := codeUnit(text[i:])
		if !ok {
			i++
			if at := bytes.IndexByte([]byte(`bfnrt`), text[i]); at >= 0 {
				out = append(out, "\b\f\n\r\t"[at])
			} else if bytes.IndexByte([]byte(`"\/`), text[i]) >= 0 {
				out = append(out, text[i])
			} else {
				// As in a pattern. Kept whole, so that unequal strings stay unequal.
				out = append(out, '\\', text[i])
			}
			continue
		}
		if low, _ := codeUnit(text[i+codeUnitSize:]); utf16.DecodeRune(r, low) != utf8.RuneError {
			r, i = utf16.DecodeRune(r, low), i+codeUnitSize
		}
		if utf16.IsSurrogate(r) {
			out = append(out, text[i:i+codeUnitSize]...)
		} else {
			out = utf8.AppendRune(out, r)
		}
		i += codeUnitSize - 1
	}
	p.scratch = out
	return out
}

const codeUnitSize = len(`\u0000`)

func codeUnit(text []byte) (rune, bool) {
	if len(text) < codeUnitSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[2:codeUnitSize]), 16, 16)
	return rune(n), err == nil
}
