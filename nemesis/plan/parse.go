package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sunder-harness/sunder/internal/nearest"
)

// The limits of a scenario file, far above real use.
const (
	maxBytes = 1 << 20
	maxDepth = 32
	// maxValues counts values after aliases are expanded.
	maxValues = 500_000
)

// Parse reads a scenario. The file's name is for errors.
func Parse(file string, r io.Reader, kinds []Kind) (*Scenario, error) {
	sc := &Scenario{file: file, lines: map[string]int{}}
	if err := sc.parse(r, kinds); err != nil {
		var placed *Error
		if !errors.As(err, &placed) {
			placed = &Error{Err: err}
		}
		placed.File = file
		return nil, placed
	}
	return sc, nil
}

func (sc *Scenario) parse(r io.Reader, kinds []Kind) error {
	text, err := readText(r)
	if err != nil {
		return err
	}
	body, err := parseYAML(text)
	if err != nil {
		return err
	}
	d := &decoder{kinds: kinds, lines: sc.lines, anchors: map[string]ast.Node{}}
	err = d.value(body, reflect.ValueOf(sc).Elem(), "")
	switch {
	// Looked at first, since a newer format may have keys that are unknown here.
	case sc.Format > Format:
		return sc.ErrorAt("format", fmt.Errorf("scenario format %d is newer than this sunder, which reads up to %d: upgrade sunder", sc.Format, Format))
	case err != nil:
		return err
	case sc.System == "":
		return errors.New(`the scenario names no system: add a line such as "system: etcd"`)
	case len(sc.Steps) > MaxSteps:
		return sc.ErrorAt("steps", fmt.Errorf("a scenario has at most %d steps", MaxSteps))
	}
	sc.Comment = leadingComment(text)
	return nil
}

// readText returns UTF-8 with plain line ends, whichever editor saved the file.
func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxBytes:
		return "", errors.New("a scenario file is at most 1 MiB")
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("the file is not UTF-8 text: save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func parseYAML(text string) (ast.Node, error) {
	tokens := lexer.Tokenize(text)
	// The parser takes quadratic time and deep stacks on nested brackets and dashes.
	var brackets, dashes int
	for _, t := range tokens {
		if t.Type != token.SequenceEntryType {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		}
		if brackets+dashes > maxDepth {
			return nil, &Error{Line: t.Position.Line, Err: errTooDeep}
		}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		var syntax yaml.Error
		if errors.As(err, &syntax) && syntax.GetToken() != nil {
			return nil, &Error{Line: syntax.GetToken().Position.Line, Err: errors.New("not valid YAML: " + syntax.GetMessage())}
		}
		return nil, err
	}
	docs := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool {
		return d.Body == nil || d.Body.Type() == ast.DirectiveType
	})
	switch len(docs) {
	case 0:
		return nil, errors.New("the file is empty")
	case 1:
		return docs[0].Body, nil
	}
	return nil, at(docs[1].Body, errors.New("a file holds one scenario, and this is a second"))
}

func leadingComment(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		rest, ok := strings.CutPrefix(line, "#")
		if !ok {
			break
		}
		lines = append(lines, strings.TrimSpace(rest))
	}
	return strings.Join(lines, "\n")
}

// step reads a mapping of one verb with its arguments, and the common keys.
func (d *decoder) step(node ast.Node, step *Step) error {
	step.line = lineOf(node)
	if word, ok := scalar(node); ok {
		return d.verb(step, word, node, nil)
	}
	pairs, err := d.pairs(node)
	if err != nil {
		return err
	}
	common := reflect.ValueOf(step).Elem()
	for _, p := range pairs {
		if f, ok := fieldNamed(common, p.key); ok {
			err = d.value(p.value, f, "step."+p.key)
		} else {
			err = d.verb(step, p.key, p.keyNode, p.value)
		}
		if err != nil {
			return err
		}
	}
	if step.Verb == "" {
		return at(node, errors.New(`the step has no verb, such as "kill" or "partition"`))
	}
	return nil
}

func (d *decoder) verb(step *Step, word string, key, args ast.Node) error {
	kind, err := findKind(d.kinds, normalKey(word))
	switch {
	case err != nil && step.Verb != "":
		return at(key, nearest.Unknown("key", word, keys(reflect.ValueOf(step).Elem())))
	case err != nil:
		return at(key, err)
	case step.Verb != "":
		return at(key, fmt.Errorf("a step has one verb, and this has %q and %q: begin the second with a dash", step.Verb, word))
	}
	step.Verb, step.Args = kind.Verb, kind.New()
	if args == nil {
		return nil
	}
	return d.value(args, reflect.ValueOf(step.Args).Elem(), "step."+kind.Verb)
}
