package yamlfile

import (
	"reflect"

	"github.com/goccy/go-yaml/ast"
)

// Reader reads the values of one type, for a shape that tags cannot describe.
type Reader struct {
	of   reflect.Type
	read func(Node, reflect.Value) error
}

// ReaderOf returns the Reader that calls read for every T.
func ReaderOf[T any](read func(Node, *T) error) Reader {
	return Reader{reflect.TypeFor[T](), func(n Node, v reflect.Value) error { return read(n, v.Addr().Interface().(*T)) }}
}

// Node is a part of a file that has not been decoded.
type Node struct {
	d    *decoder
	node ast.Node
	path string
}

// Pair is an entry of a mapping.
type Pair struct {
	// Key is in lower case, with "-" for "_".
	Key            string
	KeyNode, Value Node
}

// Line is where the node begins.
func (n Node) Line() int { return lineOf(n.node) }

// Place returns err with the node's line.
func (n Node) Place(err error) error { return at(n.node, err) }

// Scalar returns the node's text, if it is a single value.
func (n Node) Scalar() (string, bool) { return scalar(n.node) }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.node.Type() == ast.SequenceType }

// Decode fills the value that into points to.
func (n Node) Decode(into any) error { return n.d.value(n.node, reflect.ValueOf(into).Elem(), n.path) }

// Pairs returns the entries of a mapping, in the file's order.
func (n Node) Pairs() ([]Pair, error) {
	pairs, err := n.d.pairs(n.node)
	out := make([]Pair, len(pairs))
	for i, p := range pairs {
		key := normalKey(p.key)
		out[i] = Pair{key, Node{n.d, p.keyNode, n.path}, Node{n.d, p.value, join(n.path, key)}}
	}
	return out, err
}

// DecodeField fills the field that the key names in the struct that into points
// to, and reports whether there is one.
func (p Pair) DecodeField(into any) (bool, error) {
	field, ok := fieldNamed(reflect.ValueOf(into).Elem(), p.Key)
	if !ok {
		return false, nil
	}
	return true, p.Value.d.field(p.KeyNode.node, p.Value.node, field, p.Value.path)
}
