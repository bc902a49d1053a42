package custom

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
)

// description is a file that has been read and checked.
type description struct {
	file
	source yamlfile.Source
	// dir holds the file. origin is where it was written, which differs for the
	// copy in a run folder: programs are too large to be copied along.
	dir, origin string
	// kept holds the file and the neighbours that it names, by their paths from dir.
	kept map[string]keptFile
	// exported means that the controller is a container with no network but the nodes'.
	exported bool
}

// Load reads the system that a file describes. An error names the file and the line.
func Load(path string) (systems.System, error) {
	d, err := load(path)
	if err != nil {
		return systems.System{}, err
	}
	return d.system(), nil
}

func load(path string) (*description, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	d, base := &description{dir: dir, origin: dir, kept: map[string]keptFile{}}, filepath.Base(path)
	if origin, err := os.ReadFile(filepath.Join(dir, originFile)); err == nil {
		d.origin = strings.TrimSpace(string(origin))
	}
	content, err := d.keep(base)
	if err != nil {
		return nil, err
	}
	var texts []placedText
	d.source, err = yamlfile.Read(path, bytes.NewReader(content), &d.file, yamlfile.ReaderOf(func(n yamlfile.Node, t *text) error {
		source, ok := n.Scalar()
		if !ok {
			return n.Place(errNotText)
		}
		err := t.UnmarshalText([]byte(source))
		texts = append(texts, placedText{*t, n.Line()})
		return n.Place(err)
	}))
	if err := cmp.Or(d.source.CheckFormat("system", d.Format, format), err); err != nil {
		return nil, err
	}
	d.Name = cmp.Or(d.Name, yamlfile.Word(strings.Trim(notInName.ReplaceAllString(strings.ToLower(strings.TrimSuffix(base, filepath.Ext(base))), "-"), "-")))
	d.fillIn()
	if err := d.check(); err != nil {
		return nil, err
	}
	return d, d.try(texts)
}

func (d *description) errorAt(path, format string, args ...any) error {
	return d.source.ErrorAt(path, fmt.Errorf(format, args...))
}

type placedText struct {
	text
	line int
}

// try renders every template, once with all values and once with none, so that
// a slip on either side of an "if" shows before anything starts.
func (d *description) try(texts []placedText) error {
	settings := map[string]string{}
	for key, s := range d.Settings {
		settings[string(key)] = string(s.Choices[0])
	}
	sample := node{Name: "n1", Address: "192.0.2.1", ID: "1", Number: 1, Learner: true}
	full := values{
		node: sample, Set: settings, Founder: true, First: sample, Members: []node{sample}, Peers: []node{sample},
		Member: sample, Key: "k0", Value: "2", Old: "1",
	}
	for _, t := range texts {
		_, err := t.render(full)
		if _, other := t.render(values{Set: settings}); err == nil && other != nil && strings.HasPrefix(other.Error(), "unknown") {
			err = other
		}
		if err != nil {
			return &yamlfile.Error{File: d.source.File, Line: t.line, Err: err}
		}
	}
	return nil
}
