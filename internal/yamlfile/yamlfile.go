// Package yamlfile reads the YAML files that people write for sunder, all in
// one way: an error has a line, an unknown key is refused with the nearest valid
// one, any editor's encoding will do, and size and nesting are bounded.
//
// A struct's keys are its yaml tags, read in any letter case and with "_" for
// "-". The field tagged short:"true" receives a bare value. A single value
// stands for a list of one, and a scalar is taken as it was written.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// Source remembers where a file's values stood, for the errors found later.
type Source struct {
	File string
	// Comment is the text at the top of the file.
	Comment string
	// Lines holds the line of each key and list entry, by its path: "system",
	// "set.read", "runs.0.version".
	Lines map[string]int
}

// Read fills the value that into points to. The file's name is for errors, which
// are of type *Error. After one, the value holds what was read up to there.
func Read(file string, r io.Reader, into any, readers ...Reader) (Source, error) {
	source := Source{File: file, Lines: map[string]int{}}
	err := source.read(r, reflect.ValueOf(into).Elem(), readers)
	if err == nil {
		return source, nil
	}
	var placed *Error
	if !errors.As(err, &placed) {
		placed = &Error{Err: err}
	}
	placed.File = file
	return source, placed
}

func (s *Source) read(r io.Reader, into reflect.Value, readers []Reader) error {
	text, err := readText(r)
	if err != nil {
		return err
	}
	body, err := parseYAML(text)
	if err != nil {
		return err
	}
	s.Comment = leadingComment(text)
	d := &decoder{readers: readers, lines: s.Lines, anchors: map[string]ast.Node{}}
	return d.value(body, into, "")
}

// ErrorAt places err at the line of a path, or else of the nearest around it.
func (s Source) ErrorAt(path string, err error) error {
	for s.Lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndex(path, "."))]
	}
	return &Error{File: s.File, Line: s.Lines[path], Err: err}
}

// Within returns the source as if the value of one key were the whole file.
func (s Source) Within(key string) Source {
	lines := map[string]int{}
	for path, line := range s.Lines {
		if rest, ok := strings.CutPrefix(path, key+"."); ok {
			lines[rest] = line
		}
	}
	s.Lines = lines
	return s
}

// TopKeys lists the keys at the top of a file, by which its kind can be told.
// It has no error, since whoever reads the file next reports that.
func TopKeys(r io.Reader) []string {
	type keys []string
	var found keys
	_, _ = Read("", r, &found, ReaderOf(func(n Node, into *keys) error {
		body, ok := n.node.(*ast.MappingNode)
		for i := 0; ok && i < len(body.Values); i++ {
			key, _ := scalar(body.Values[i].Key)
			*into = append(*into, normalKey(key))
		}
		return nil
	}))
	return found
}

// formatKey holds the version of a file's format. It is read before any other.
const formatKey = "format"

// CheckFormat refuses a version of a kind of file that is not known here. A file
// that states none has 0. Call it before looking at the error of Read, which a
// newer format may have caused.
func (s Source) CheckFormat(kind string, stated, known int) error {
	switch {
	case stated > known:
		return s.ErrorAt(formatKey, fmt.Errorf("%s format %d is newer than this sunder, which reads up to %d: upgrade sunder", kind, stated, known))
	case stated < 0:
		return s.ErrorAt(formatKey, fmt.Errorf("%d is not a version of the %s format: write %d", stated, kind, known))
	}
	return nil
}

// Error is a fault in the input, with its place where that is known.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
