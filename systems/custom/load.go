package custom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/custom/internal/composefile"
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
	// withheld lists the neighbours that hold secrets. A run folder has no copy of them, and reads them from origin.
	withheld []string
	// project is set for a Compose file, and servicesFile is the one that has its services.
	project      *composefile.Project
	servicesFile string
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
	if list, err := os.ReadFile(filepath.Join(dir, withheldFile)); err == nil {
		d.withheld = strings.FieldsFunc(string(list), func(r rune) bool { return r == '\n' })
	}
	content, err := d.keep(base)
	if err != nil {
		return nil, err
	}
	texts, err := d.read(path, content)
	if err == nil {
		err = d.fillInRoles()
	}
	if err != nil {
		return nil, err
	}
	d.Name = cmp.Or(d.Name, yamlfile.Word(strings.Trim(notInName.ReplaceAllString(strings.ToLower(strings.TrimSuffix(base, filepath.Ext(base))), "-"), "-")))
	d.fillIn()
	if err := d.check(); err != nil {
		return nil, err
	}
	if err := d.try(texts); err != nil {
		return nil, err
	}
	d.withholdSecrets()
	return d, nil
}

var errVariable = errors.New("variables are not filled in under " + extension + `: write the value or use "settings", or write $${ for the text itself`)

// read fills in the file, of either form, and returns its templates.
func (d *description) read(path string, content []byte) (texts []placedText, err error) {
	isCompose := IsCompose(yamlfile.TopKeys(bytes.NewReader(content)))
	scalar := func(n yamlfile.Node) ([]byte, error) {
		source, ok := n.Scalar()
		if !ok {
			return nil, n.Place(errNotText)
		}
		if isCompose {
			if strings.Contains(strings.ReplaceAll(source, "$$", ""), "${") {
				return nil, n.Place(errVariable)
			}
			// Compose would take a single dollar sign for a variable.
			source = strings.ReplaceAll(source, "$$", "$")
		}
		return []byte(source), nil
	}
	readers := []yamlfile.Reader{
		yamlfile.ReaderOf(func(n yamlfile.Node, t *text) error {
			source, err := scalar(n)
			if err == nil {
				err = n.Place(t.UnmarshalText(source))
				texts = append(texts, placedText{*t, n.Line()})
			}
			return err
		}),
		yamlfile.ReaderOf(func(n yamlfile.Node, p *pattern) error {
			source, err := scalar(n)
			return cmp.Or(err, n.Place(p.UnmarshalText(source)))
		}),
	}
	if isCompose {
		err = d.readCompose(path, content, readers...)
		return texts, err
	}
	d.source, err = yamlfile.Read(path, bytes.NewReader(content), &d.file, readers...)
	return texts, cmp.Or(d.source.CheckFormat("system", d.Format, format), err)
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
	settings := d.defaultSettings()
	full, empty := d.sample(settings), values{Set: settings, Roles: map[string][]node{}}
	for _, name := range d.roleNames() {
		empty.Roles[name] = nil
	}
	for _, t := range texts {
		_, err := t.render(full)
		if _, other := t.render(empty); err == nil && other != nil && strings.HasPrefix(other.Error(), "unknown") {
			err = other
		}
		if err != nil {
			return &yamlfile.Error{File: d.source.File, Line: t.line, Err: err}
		}
	}
	if d.Driver == nil {
		return nil
	}
	// A driver's variables are rendered from the sample, whose nodes are not the run's.
	for _, t := range d.Driver.Env {
		with, _ := t.render(full)
		if without, err := t.render(empty); err != nil || with != without {
			return d.errorAt("driver.env", "a driver's variables may use only .Set: each request names its node")
		}
	}
	return nil
}

func (d *description) defaultSettings() map[string]string {
	settings := map[string]string{}
	for key, s := range d.Settings {
		settings[string(key)] = s.Choices[0]
	}
	return settings
}

// mostSampled is more nodes than a run can have.
const mostSampled = 100

// sample has a value for everything that a template can name.
func (d *description) sample(settings map[string]string) values {
	one := node{Name: "n1", Address: "192.0.2.1", ID: "1", Number: 1, Learner: true, Role: string(d.Roles[0].Name)}
	v := values{
		node: one, Set: settings, Founder: true, Forced: true, First: one, Members: []node{one}, Peers: []node{one}, Roles: map[string][]node{},
		Member: one, Key: "k0", Value: "2", Old: "1",
	}
	for _, r := range d.Roles {
		v.Roles[string(r.Name)] = slices.Repeat([]node{one}, min(max(r.Count, 1), mostSampled))
	}
	return v
}
