// Package settings holds a user's own configuration of a server, and takes out
// of it what cannot apply in a run.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Tree is one file's content, as JSON decodes it. Only the server knows its
// schema. A key is written with dots for nesting, and like the servers it
// ignores letter case. In a pattern, * matches within one level.
type Tree map[string]any

// FromJSON reads an object, and keeps its numbers as they were written.
func FromJSON(data []byte) (Tree, error) {
	var tree Tree
	// The decoder would overlook whatever follows the first value.
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		var syntax *json.SyntaxError
		if errors.As(err, &syntax) {
			return nil, fmt.Errorf("line %d: not valid JSON", 1+bytes.Count(data[:syntax.Offset], []byte("\n")))
		}
		return nil, err
	}
	if decode(data, &tree) != nil {
		return nil, errors.New("it does not hold keys with their values")
	}
	if tree == nil {
		tree = Tree{}
	}
	return tree, nil
}

func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// JSON writes the tree with its keys in order.
func (t Tree) JSON() []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(t) // it came from JSON
	return b.Bytes()
}

// Clone returns a copy that shares nothing.
func (t Tree) Clone() Tree {
	clone, _ := FromJSON(t.JSON()) // it was just written
	return clone
}

// blocks returns the objects in a value. HCL writes each block as a list of them.
func blocks(value any) (found []Tree) {
	switch v := value.(type) {
	case map[string]any:
		return []Tree{v}
	case []any:
		for _, item := range v {
			found = append(found, blocks(item)...)
		}
	}
	return found
}

// visit calls f for each entry that the pattern matches, with its key in lower case.
func (t Tree) visit(prefix, pattern string, f func(in Tree, name, key string)) {
	head, rest, nested := strings.Cut(strings.ToLower(pattern), ".")
	for _, name := range slices.Sorted(maps.Keys(t)) {
		lower := strings.ToLower(name)
		if matched, _ := path.Match(head, lower); !matched {
			continue
		}
		if !nested {
			f(t, name, prefix+lower)
			continue
		}
		for _, block := range blocks(t[name]) {
			block.visit(prefix+lower+".", rest, f)
		}
	}
}

// Set puts a value under a key.
func (t Tree) Set(key string, value any) error {
	head, rest, nested := strings.Cut(key, ".")
	inner, isObject := t[head].(map[string]any)
	switch _, taken := t[head]; {
	case !nested && !isObject:
		t[head] = value
		return nil
	case !nested || taken && !isObject:
		return fmt.Errorf("%q is set both to a value and to keys below it", head)
	case !taken:
		inner = map[string]any{}
		t[head] = inner
	}
	return Tree(inner).Set(rest, value)
}

// Value reads a value from the command line: as JSON if it is that, else as text.
func Value(text string) any {
	var value any
	if json.Valid([]byte(text)) && decode([]byte(text), &value) == nil {
		return value
	}
	return text
}

// isEmpty reports whether a value says nothing, as in a sample file's "wal-dir:".
func isEmpty(value any) bool {
	switch v := value.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isEmpty(item) })
	case map[string]any:
		return isEmpty(slices.Collect(maps.Values(v)))
	}
	return value == nil || value == ""
}

func isOff(value any) bool { return isEmpty(value) || value == false || value == "false" }
