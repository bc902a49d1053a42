package jepsen

import (
	"bytes"
	"slices"
	"strconv"
)

// Value is a datum of a History, which holds its content. Two scalars are equal
// exactly if their Values are; two collections, if their texts are.
type Value uint32

// Nil is nil, JSON's null, and a value that was left out.
const Nil Value = 0

// A Value's two low bits say what the rest is.
const (
	tagAtom       = iota // an index into atoms
	tagInt               // the integer itself
	tagCollection        // an index into cells
	tagBits       = 2
	tagMask       = 1<<tagBits - 1
	// mostIndex is the largest payload. Half of it bounds an inline integer.
	mostIndex = 1<<(32-tagBits) - 1
)

// The shapes of collection, in the two low bits of its first cell.
const (
	shapeVector = iota // lists too, as they are equal in Clojure
	shapeSet
	shapeMap
)

// The first byte of an atom's spelling tells its type.
const (
	atomString  = '"'
	atomKeyword = ':'
	atomInteger = 'i'
	atomOther   = '_' // symbols, booleans, characters and other numbers
)

// values stores data compactly: a million operations must not cost a million
// allocations.
type values struct {
	atoms   []string
	numbers map[string]Value
	// cells holds each collection as length<<tagBits|shape, then its items.
	cells     cells
	atomBytes int64
	// widest is about the most items that were collected at once.
	widest int
}

func newValues() values {
	return values{atoms: []string{string(atomOther) + "nil"}, numbers: map[string]Value{}}
}

// atomSize is what an atom costs beside its text, in the slice and the map.
const atomSize = 64

// atom interns a spelling, whose first byte is its type.
func (vs *values) atom(spelling []byte) Value {
	v, ok := vs.numbers[string(spelling)]
	if !ok {
		s := string(spelling)
		v = Value(len(vs.atoms)) << tagBits
		vs.atoms, vs.numbers[s] = append(vs.atoms, s), v
		vs.atomBytes += int64(len(s)) + atomSize
	}
	return v
}

func (vs *values) integer(n int64) Value {
	if -mostIndex/2 <= n && n <= mostIndex/2 {
		return Value(n)<<tagBits | tagInt
	}
	var spelling [24]byte
	return vs.atom(strconv.AppendInt(append(spelling[:0], atomInteger), n, 10))
}

func (vs *values) collection(shape int, items []Value) Value {
	at, room := vs.cells.take(1 + len(items))
	room[0] = Value(len(items)<<tagBits | shape)
	copy(room[1:], items)
	return Value(at)<<tagBits | tagCollection
}

func (vs *values) items(v Value) (items []Value, shape int) {
	if !v.IsCollection() {
		return nil, -1
	}
	stored := vs.cells.from(int(v >> tagBits))
	return stored[1 : 1+stored[0]>>tagBits], int(stored[0] & tagMask)
}

func (vs *values) spelling(v Value) (kind byte, text string) {
	if v&tagMask != tagAtom {
		return 0, ""
	}
	s := vs.atoms[v>>tagBits]
	return s[0], s[1:]
}

// IsCollection reports whether v is a vector, list, set or map.
func (v Value) IsCollection() bool { return v&tagMask == tagCollection }

// Vector returns the items of a vector or list. They must not be changed.
func (vs *values) Vector(v Value) ([]Value, bool) {
	if items, shape := vs.items(v); shape == shapeVector {
		return items, true
	}
	return nil, false
}

// Elements is like Vector, but takes a set too.
func (vs *values) Elements(v Value) ([]Value, bool) {
	if items, shape := vs.items(v); shape == shapeVector || shape == shapeSet {
		return items, true
	}
	return nil, false
}

// Entries returns the keys and values of a map, in turn. They must not be changed.
func (vs *values) Entries(v Value) ([]Value, bool) {
	if items, shape := vs.items(v); shape == shapeMap {
		return items, true
	}
	return nil, false
}

// Int returns an integer that fits in 64 bits.
func (vs *values) Int(v Value) (int64, bool) {
	if v&tagMask == tagInt {
		return int64(int32(v) >> tagBits), true
	}
	if kind, text := vs.spelling(v); kind == atomInteger {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil
	}
	return 0, false
}

// Name returns a string, or a keyword without its colon. JSON has only the first.
func (vs *values) Name(v Value) (string, bool) {
	if kind, text := vs.spelling(v); kind == atomString || kind == atomKeyword {
		return text, true
	}
	return "", false
}

// Text spells a value much as EDN does, with sets and maps in sorted order.
func (vs *values) Text(v Value) string {
	var short [32]byte
	return string(vs.appendText(short[:0], v))
}

// appendText makes no string for an item, as a collection may have millions.
func (vs *values) appendText(out []byte, v Value) []byte {
	if v&tagMask == tagInt {
		return strconv.AppendInt(out, int64(int32(v)>>tagBits), 10)
	}
	switch kind, text := vs.spelling(v); kind {
	case atomString:
		return strconv.AppendQuote(out, text)
	case atomKeyword:
		return append(append(out, ':'), text...)
	case atomInteger, atomOther:
		return append(out, text...)
	}
	items, shape := vs.items(v)
	switch shape {
	case shapeSet:
		return append(vs.appendSorted(append(out, "#{"...), items, 1, " "), '}')
	case shapeMap:
		return append(vs.appendSorted(append(out, '{'), items, 2, ", "), '}')
	}
	return append(vs.appendItems(append(out, '['), items), ']')
}

func (vs *values) appendItems(out []byte, items []Value) []byte {
	for i, item := range items {
		if i > 0 {
			out = append(out, ' ')
		}
		out = vs.appendText(out, item)
	}
	return out
}

// appendSorted spells items in groups of a size, in the order of the groups' texts.
func (vs *values) appendSorted(out []byte, items []Value, size int, separator string) []byte {
	type span struct{ from, to uint32 }
	var texts []byte
	spans := make([]span, 0, len(items)/size)
	for group := range slices.Chunk(items, size) {
		from := len(texts)
		texts = vs.appendItems(texts, group)
		spans = append(spans, span{uint32(from), uint32(len(texts))})
	}
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(texts[a.from:a.to], texts[b.from:b.to]) })
	out = slices.Grow(out, len(texts)+len(spans)*len(separator)+1)
	for i, s := range spans {
		if i > 0 {
			out = append(out, separator...)
		}
		out = append(out, texts[s.from:s.to]...)
	}
	return out
}

// Brief is Text for a message: short, and safe to print on a terminal.
func (vs *values) Brief(v Value) string { return Brief(vs.Text(v)) }

// Brief shortens text from a file and makes it safe to print on a terminal. It
// keeps both ends, since values that grow by appending differ at the back.
func Brief(text string) string {
	const front, back = 20, 36
	if len(text) > 4*(front+back) {
		text = text[:4*front] + text[len(text)-4*back:]
	}
	r := []rune(text)
	if len(r) > front+1+back {
		r = slices.Concat(r[:front], []rune{'…'}, r[len(r)-back:])
	}
	for i := range r {
		if !strconv.IsPrint(r[i]) {
			r[i] = '\ufffd'
		}
	}
	return string(r)
}
