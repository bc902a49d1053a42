package composefile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// Tree is a file's YAML with its lines, which Compose's library does not keep.
type Tree struct {
	// Key is in lower case, with "-" for "_". That of a list's entry is its position.
	Key  string
	Line int
	// Text is that of a single value.
	Text     string
	Children []*Tree
}

// Fill reads a node. If own takes an entry of the top mapping, that is left out.
func (t *Tree) Fill(n yamlfile.Node, own func(yamlfile.Pair) (taken bool, err error)) error {
	if t.Line == 0 {
		t.Line = n.Line()
	}
	if text, ok := n.Scalar(); ok {
		t.Text = text
		return nil
	}
	if n.IsList() {
		err := n.Decode(&t.Children)
		for i, item := range t.Children {
			item.Key = strconv.Itoa(i)
		}
		return err
	}
	pairs, err := n.Pairs()
	for i := 0; err == nil && i < len(pairs); i++ {
		var taken bool
		taken, err = own(pairs[i])
		if child := (&Tree{Key: pairs[i].Key, Line: pairs[i].KeyNode.Line()}); err == nil && !taken {
			t.Children, err = append(t.Children, child), pairs[i].Value.Decode(child)
		}
	}
	return err
}

func normal(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

func (t *Tree) child(key string) *Tree {
	if i := slices.IndexFunc(t.Children, func(c *Tree) bool { return c.Key == normal(key) }); i >= 0 {
		return t.Children[i]
	}
	return nil
}

// Has reports whether a mapping has a key.
func (t *Tree) Has(key string) bool { return t.child(key) != nil }

// Get follows a path as far as it goes.
func (t *Tree) Get(path ...string) *Tree {
	for _, key := range path {
		next := t.child(key)
		if next == nil {
			break
		}
		t = next
	}
	return t
}

func (t *Tree) walk(visit func(*Tree)) {
	visit(t)
	for _, c := range t.Children {
		c.walk(visit)
	}
}

// find returns the first value that holds a text, apart from those that skip picks, or nil.
func (t *Tree) find(text string, skip func(*Tree) bool) (found *Tree) {
	t.walk(func(c *Tree) {
		if found == nil && strings.Contains(c.Text, text) && !skip(c) {
			found = c
		}
	})
	return found
}
