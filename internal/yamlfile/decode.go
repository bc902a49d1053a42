package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/sunder-harness/sunder/internal/nearest"
)

// decoder fills structs from a YAML tree. The library's own decoder would do,
// but for the nearest valid key, bare values for structs, and scalars as they
// were written: version 3.10 is not the number 3.1.
type decoder struct {
	readers []Reader
	lines   map[string]int
	anchors map[string]ast.Node
	spent   spent
}

type pair struct {
	key            string
	keyNode, value ast.Node
}

func (d *decoder) value(node ast.Node, v reflect.Value, path string) error {
	d.spent.depth++
	defer func() { d.spent.depth-- }()
	node, err := d.resolve(node)
	if err != nil || node.Type() == ast.NullType {
		return err
	}
	text, isScalar := scalar(node)
	// Commas may make a list of a single value.
	if err := d.spent.add(1+strings.Count(text, ","), len(path)+len(text)); err != nil {
		return at(node, err)
	}
	for _, r := range d.readers {
		if r.of == v.Type() {
			return r.read(Node{d, node, path}, v)
		}
	}
	switch target := v.Addr().Interface().(type) {
	case *Settings:
		*target = Settings{}
		return d.settings(node, *target, path, "")
	case encoding.TextUnmarshaler:
		if isScalar {
			return at(node, target.UnmarshalText([]byte(text)))
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(node, v.Elem(), path)
	case reflect.Struct:
		return d.fields(node, v, path)
	case reflect.Map:
		return d.entries(node, v, path)
	case reflect.Slice:
		return d.items(node, v, path)
	}
	if !isScalar {
		return at(node, fmt.Errorf("%q takes a single value", lastKey(path)))
	}
	return at(node, setScalar(v, text))
}

func (d *decoder) resolve(node ast.Node) (ast.Node, error) {
	switch n := node.(type) {
	case *ast.TagNode:
		return d.resolve(n.Value)
	case *ast.AnchorNode:
		value, err := d.resolve(n.Value)
		d.anchors[n.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if value := d.anchors[name]; value != nil {
			return value, nil
		}
		return nil, at(node, fmt.Errorf("no anchor is named %q", name))
	case nil:
		return nil, errors.New("a value is missing")
	}
	return node, nil
}

func (d *decoder) pairs(node ast.Node) ([]pair, error) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return nil, at(node, errors.New(`expected keys with values, as in "key: value"`))
	}
	var pairs, merged []pair
	seen := map[string]bool{}
	for _, entry := range mapping.Values {
		if entry.Key.IsMergeKey() {
			more, err := d.merged(entry.Value)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
			continue
		}
		key, ok := scalar(entry.Key)
		if !ok {
			return nil, at(entry.Key, errors.New("a key must be a word"))
		}
		if err := d.spent.add(1, len(key)); err != nil {
			return nil, at(entry.Key, err)
		}
		if seen[normalKey(key)] {
			return nil, at(entry.Key, fmt.Errorf("the key %q is given twice", key))
		}
		seen[normalKey(key)] = true
		pairs = append(pairs, pair{key, entry.Key, entry.Value})
	}
	for _, p := range merged {
		if !seen[normalKey(p.key)] {
			seen[normalKey(p.key)], pairs = true, append(pairs, p)
		}
	}
	return pairs, nil
}

// merged returns what "<<" brings into a mapping: another's pairs, or those of several.
func (d *decoder) merged(node ast.Node) ([]pair, error) {
	d.spent.depth++
	defer func() { d.spent.depth-- }()
	node, err := d.resolve(node)
	if err != nil {
		return nil, err
	}
	if err := d.spent.add(1, 0); err != nil {
		return nil, at(node, err)
	}
	list, ok := node.(*ast.SequenceNode)
	if !ok {
		return d.pairs(node)
	}
	var all []pair
	for _, item := range list.Values {
		pairs, err := d.merged(item)
		if err != nil {
			return nil, err
		}
		all = append(all, pairs...)
	}
	return all, nil
}

func (d *decoder) fields(node ast.Node, v reflect.Value, path string) error {
	if node.Type() != ast.MappingType {
		for _, f := range Fields(v) {
			if f.Short {
				return d.field(node, node, f, path)
			}
		}
	}
	pairs, err := d.pairs(node)
	if err != nil {
		return err
	}
	// The version comes first, since a newer format may have keys that are unknown here.
	if i := slices.IndexFunc(pairs, func(p pair) bool { return normalKey(p.key) == formatKey }); i > 0 && path == "" {
		pairs = slices.Concat(pairs[i:i+1], pairs[:i], pairs[i+1:])
	}
	for _, p := range pairs {
		f, ok := fieldNamed(v, p.key)
		if !ok {
			return at(p.keyNode, nearest.Unknown("key", p.key, Keys(v)))
		}
		inner := join(path, normalKey(p.key))
		d.lines[inner] = lineOf(p.keyNode)
		if err := d.field(p.keyNode, p.value, f, inner); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) field(key, node ast.Node, f Field, path string) error {
	node, err := d.resolve(node)
	if err != nil {
		return err
	}
	if err := d.value(node, f.Value, path); err != nil {
		return err
	}
	return at(key, checkGiven(f, path, node.Type() == ast.NullType))
}

func (d *decoder) entries(node ast.Node, v reflect.Value, path string) error {
	pairs, err := d.pairs(node)
	if err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, p := range pairs {
		key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := d.value(p.keyNode, key, path); err != nil {
			return err
		}
		inner := join(path, fmt.Sprint(key))
		d.lines[inner] = lineOf(p.keyNode)
		if err := d.value(p.value, elem, inner); err != nil {
			return err
		}
		v.SetMapIndex(key, elem)
	}
	return nil
}

// items reads a list. A single value is a list of one, and words may be
// separated by commas, as on the command line.
func (d *decoder) items(node ast.Node, v reflect.Value, path string) error {
	if text, ok := scalar(node); ok && v.Type().Elem() == reflect.TypeFor[Word]() {
		v.Set(reflect.ValueOf(Words(text)).Convert(v.Type()))
		return nil
	}
	nodes := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		nodes = list.Values
	}
	v.Set(reflect.MakeSlice(v.Type(), len(nodes), len(nodes)))
	for i, item := range nodes {
		item, err := d.resolve(item)
		if err != nil {
			return err
		}
		if item.Type() == ast.NullType {
			return at(item, errors.New("the list has an empty entry"))
		}
		inner := join(path, strconv.Itoa(i))
		d.lines[inner] = lineOf(item)
		if err := d.value(item, v.Index(i), inner); err != nil {
			return err
		}
	}
	return nil
}

// settings flattens nested keys, so {a: {b: 1}} and {a.b: 1} are the same.
func (d *decoder) settings(node ast.Node, into Settings, path, prefix string) error {
	pairs, err := d.pairs(node)
	if err != nil {
		return err
	}
	for _, p := range pairs {
		key := prefix + p.key
		if err := d.spent.add(0, len(key)); err != nil {
			return at(p.keyNode, err)
		}
		d.lines[path+"."+key] = lineOf(p.keyNode)
		value, err := d.resolve(p.value)
		if err != nil {
			return err
		}
		switch value.Type() {
		case ast.MappingType:
			d.spent.depth++
			err = d.settings(value, into, path, key+".")
			d.spent.depth--
		case ast.BoolType:
			// YAML also spells it False, which a server would take for a word.
			into[key] = strings.ToLower(value.GetToken().Value)
		default:
			var text string
			err = d.value(value, reflect.ValueOf(&text).Elem(), key)
			into[key] = text
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func setScalar(v reflect.Value, text string) error {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			v.SetBool(true)
		case "false", "no", "off":
			v.SetBool(false)
		default:
			return fmt.Errorf("%q is neither true nor false", text)
		}
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		v.SetInt(n)
	case v.CanFloat():
		n, err := strconv.ParseFloat(text, v.Type().Bits())
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return fmt.Errorf("%q is not a number", text)
		}
		v.SetFloat(n)
	default:
		n, err := strconv.ParseUint(text, 10, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number from 0 to %d", text, ^uint64(0)>>(64-v.Type().Bits()))
		}
		v.SetUint(n)
	}
	return nil
}

// scalar returns a single value as it was written.
func scalar(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.StringNode:
		return n.Value, true
	case *ast.LiteralNode:
		return n.Value.Value, true
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func lineOf(node ast.Node) int {
	if node == nil || node.GetToken() == nil {
		return 0
	}
	return node.GetToken().Position.Line
}

func at(node ast.Node, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Line: lineOf(node), Err: err}
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// lastKey passes over the positions in lists, which nobody wrote.
func lastKey(path string) string {
	keys := strings.Split(path, ".")
	for len(keys) > 1 && strings.Trim(keys[len(keys)-1], "0123456789") == "" {
		keys = keys[:len(keys)-1]
	}
	return keys[len(keys)-1]
}
