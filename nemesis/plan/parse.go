package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// Parse reads a scenario. The file's name is for errors.
func Parse(file string, r io.Reader, kinds []Kind) (*Scenario, error) {
	sc := &Scenario{file: file}
	source, err := yamlfile.Read(file, r, sc, yamlfile.ReaderOf(verbs(kinds).step), yamlfile.ReaderOf(ReadNodes))
	sc.lines, sc.Comment = source.Lines, source.Comment
	switch err := cmp.Or(source.CheckFormat("scenario", sc.Format, Format), err); {
	case err != nil:
		return nil, err
	case sc.System == "":
		return nil, &Error{File: file, Err: errors.New(`the scenario names no system: add a line such as "system: etcd"`)}
	case len(sc.Steps) > MaxSteps:
		return nil, sc.ErrorAt("steps", fmt.Errorf("a scenario has at most %d steps", MaxSteps))
	}
	return sc, nil
}

// ReadNodes reads [Nodes] in either of its forms, for any file that holds them.
//
// Deprecated: It is exported for sunder's own packages.
func ReadNodes(node yamlfile.Node, nodes *Nodes) error {
	if text, ok := node.Scalar(); ok {
		return node.Place(nodes.UnmarshalText([]byte(text)))
	}
	var counts map[Word]int
	err := node.Decode(&counts)
	*nodes = Nodes{}
	for kind, count := range counts {
		(*nodes)[string(kind)] = count
	}
	return err
}

// verbs reads steps of its kinds.
type verbs []Kind

// step reads a mapping of one verb with its arguments, and the common keys.
func (v verbs) step(node yamlfile.Node, step *Step) error {
	step.line = node.Line()
	if word, ok := node.Scalar(); ok {
		return node.Place(v.verb(step, word))
	}
	pairs, err := node.Pairs()
	if err != nil {
		return err
	}
	for _, p := range pairs {
		common, err := p.DecodeField(step)
		if !common {
			err = p.KeyNode.Place(v.verb(step, p.Key))
			if err == nil {
				err = p.Value.Decode(step.Args)
			}
		}
		if err != nil {
			return err
		}
	}
	if step.Verb == "" {
		return node.Place(errors.New(`the step has no verb, such as "kill" or "partition"`))
	}
	return nil
}

func (v verbs) verb(step *Step, word string) error {
	kind, err := findKind(v, word)
	switch {
	case err != nil && step.Verb != "":
		return nearest.Unknown("key", word, yamlfile.Keys(reflect.ValueOf(*step)))
	case err != nil:
		return err
	case step.Verb != "":
		return fmt.Errorf("a step has one verb, and this has %q and %q: begin the second with a dash", step.Verb, word)
	}
	step.Verb, step.Args = kind.Verb, kind.New()
	return nil
}
