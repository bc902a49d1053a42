package yamlfile

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

// The limits of a file, far above real use.
const (
	maxBytes = 1 << 20
	maxDepth = 32
	// maxEntries counts the keys and list entries of a file, and maxKeys those of one mapping.
	maxEntries = 100_000
	maxKeys    = 1000
	// maxValues and maxExpanded, which is in bytes, count after aliases are expanded.
	maxValues   = 500_000
	maxExpanded = 16 << 20
)

var errTooDeep = fmt.Errorf("the file nests deeper than %d levels", maxDepth)

// checkShape refuses what would cost the parser quadratic time or a deep stack.
func checkShape(tokens token.Tokens) error {
	var s shape
	for _, t := range tokens {
		if err := s.add(t); err != nil {
			return &Error{Line: t.Position.Line, Err: err}
		}
	}
	return nil
}

// shape follows the lists and mappings that are open at a token.
type shape struct {
	open    []collection
	entries int
	// key is the first token of its line, after any dashes.
	key *token.Token
}

type collection struct {
	// column is 0 between brackets, where indentation means nothing.
	column  int
	list    bool
	entries int
}

func (s *shape) add(t *token.Token) error {
	if s.key == nil || s.key.Position.Line != t.Position.Line {
		s.key = t
	}
	bracketed := len(s.open) > 0 && s.top().column == 0
	switch kind := t.Type; {
	case kind == token.SequenceStartType, kind == token.MappingStartType:
		s.open = append(s.open, collection{list: kind == token.SequenceStartType})
	case bracketed && (kind == token.SequenceEndType || kind == token.MappingEndType):
		s.open = s.open[:len(s.open)-1]
		return nil
	case bracketed && kind == token.CollectEntryType:
	case kind == token.SequenceEntryType, kind == token.MappingKeyType:
		s.indent(t.Position.Column, kind == token.SequenceEntryType)
		s.key = nil
	case !bracketed && kind == token.MappingValueType:
		s.indent(s.key.Position.Column, false)
	default:
		return nil
	}
	s.entries++
	s.top().entries++
	switch {
	case len(s.open) > maxDepth:
		return errTooDeep
	case s.entries > maxEntries:
		return fmt.Errorf("the file has more than %d keys and list entries", maxEntries)
	case !s.top().list && s.top().entries > maxKeys:
		return fmt.Errorf("a mapping has more than %d keys", maxKeys)
	}
	return nil
}

func (s *shape) top() *collection { return &s.open[len(s.open)-1] }

// indent makes the collection at a column the innermost. A list may stand in
// the column of its key.
func (s *shape) indent(column int, list bool) {
	for len(s.open) > 0 && (s.top().column > column || s.top().column == column && s.top().list && !list) {
		s.open = s.open[:len(s.open)-1]
	}
	if len(s.open) == 0 || s.top().column != column || s.top().list != list {
		s.open = append(s.open, collection{column: column, list: list})
	}
}

// spent is what decoding has used up. Aliases can make it any multiple of the file's size.
type spent struct{ depth, values, bytes int }

func (s *spent) add(values, bytes int) error {
	s.values, s.bytes = s.values+values, s.bytes+bytes
	switch {
	case s.depth > maxDepth:
		return errTooDeep
	case s.values > maxValues:
		return fmt.Errorf("the file expands to more than %d values", maxValues)
	case s.bytes > maxExpanded:
		return fmt.Errorf("the file expands to more than %d MiB", maxExpanded>>20)
	}
	return nil
}
