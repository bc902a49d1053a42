package settings

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/systems"
)

// Layers are the user's files and then --set, of which the later wins.
type Layers struct {
	Files []File
	Set   Tree

	secrets []string
	record  history.Configuration
}

// File is one of the user's files.
type File struct {
	// Name has no folder, and ends in .json.
	Name string
	Tree Tree
}

// NewLayers takes the keys that --set gives out of the files. It notes every
// secret now, before any is dropped.
func NewLayers(files []File, set Tree, keys []string) *Layers {
	l := &Layers{Files: files}
	for _, tree := range append(l.trees(), set) {
		l.secrets = append(l.secrets, secret.In("", string(tree.JSON()))...)
	}
	digest := sha256.New()
	for _, f := range files {
		digest.Write(f.Tree.masked())
		l.record.Digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	}
	l.Override(keys...)
	l.Set = set
	return l
}

func (l *Layers) trees() []Tree {
	var trees []Tree
	for _, f := range l.Files {
		trees = append(trees, f.Tree)
	}
	return append(trees, l.Set)
}

func (l *Layers) visit(patterns []string, f func(in Tree, name, key string)) {
	for _, tree := range l.trees() {
		for _, pattern := range patterns {
			tree.visit("", pattern, f)
		}
	}
}

func (l *Layers) drop(patterns []string, list *[]string, silent func(any) bool) {
	l.visit(patterns, func(in Tree, name, key string) {
		if !silent(in[name]) && !slices.Contains(*list, key) {
			*list = append(*list, key)
		}
		delete(in, name)
	})
	slices.Sort(*list)
}

// Override drops the keys for which a run has values of its own.
func (l *Layers) Override(patterns ...string) { l.drop(patterns, &l.record.Overridden, isEmpty) }

// TurnOff drops the keys that point outside the run.
func (l *Layers) TurnOff(patterns ...string) { l.drop(patterns, &l.record.TurnedOff, isOff) }

// Using returns the first of the keys that is turned on, or "".
func (l *Layers) Using(patterns ...string) (first string) {
	l.visit(patterns, func(in Tree, name, key string) {
		if first == "" && !isOff(in[name]) {
			first = key
		}
	})
	return first
}

// Secure reports whether the run is secure: because that was asked for, or
// because one of the keys is on, whose files and tokens no node has.
func (l *Layers) Secure(asked bool, patterns ...string) bool {
	if !asked {
		l.record.SecureFor = l.Using(patterns...)
	}
	return asked || l.record.SecureFor != ""
}

// Text returns the value that wins among the keys, or "".
func (l *Layers) Text(patterns ...string) (text string) {
	l.visit(patterns, func(in Tree, name, _ string) {
		if !isEmpty(in[name]) {
			text = fmt.Sprint(in[name])
		}
	})
	return text
}

// Number returns a positive number, or else the default. A bad value is for the server to refuse.
func (l *Layers) Number(key string, otherwise float64) float64 {
	if n, err := strconv.ParseFloat(l.Text(key), 64); err == nil && n > 0 {
		return n
	}
	return otherwise
}

// Duration is Number for a value such as "10s".
func (l *Layers) Duration(key string, otherwise time.Duration) time.Duration {
	if d, err := time.ParseDuration(l.Text(key)); err == nil && d > 0 {
		return d
	}
	return otherwise
}

// Tailoring tells what is left of the files, and what was done to them.
func (l *Layers) Tailoring() systems.Tailoring {
	t := systems.Tailoring{Configuration: l.record, Secrets: slices.Clone(l.secrets)}
	for _, f := range l.Files {
		t.Files = append(t.Files, systems.File{Path: f.Name, Data: f.Tree.masked()})
	}
	return t
}

// masked is JSON without the secrets.
func (t Tree) masked() []byte {
	clone := t.Clone()
	masked("", map[string]any(clone))
	return clone.JSON()
}

// masked replaces, in place, each value that holds a secret.
func masked(key string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name := range v {
			v[name] = masked(key+"."+name, v[name])
		}
	case []any:
		for i := range v {
			v[i] = masked(key, v[i])
		}
	case nil:
	default:
		if secret.Mask(key, fmt.Sprint(v)) == secret.Mark {
			return secret.Mark
		}
	}
	return value
}

// Stretch fits one of sunder's times to a server whose timers are slower by a factor.
func Stretch(d time.Duration, factor float64) time.Duration {
	return time.Duration(float64(d) * factor).Round(time.Millisecond)
}
