package custom

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/internal/nearest"
)

// pick takes values out of an answer. Its parts apply in the order of its fields.
// Nothing is guessed: a missing value read as empty would look like lost data.
type pick struct {
	At      string            `yaml:"at" short:"true" doc:"A path into JSON, as in \"kvs.0.value\". * is every item, [role=leader] those with such a field, and a lone dot the whole answer."`
	Base64  bool              `yaml:"base64" doc:"Decodes the value."`
	Match   pattern           `yaml:"match" doc:"A regular expression. Each match, or its first group, is a value."`
	Default *string           `yaml:"default" doc:"The value when there is none. For a list, any default means an empty one."`
	Map     map[string]string `yaml:"map" doc:"Replaces each value with another. A value that is not listed is an error."`
}

// optional is the pick of a field that a driver may leave out.
func optional(path string) *pick { return &pick{At: path, Default: new("")} }

// absence is the error for a value that is not there.
type absence struct{ error }

// all returns every value. JSON that is not a single value is returned as JSON.
func (p *pick) all(answer string) ([]string, error) {
	found, err := p.find(answer)
	if errors.As(err, new(absence)) && p.Default != nil {
		return nil, nil
	}
	for i := 0; err == nil && p.Map != nil && i < len(found); i++ {
		mapped, ok := p.Map[found[i]]
		if !ok {
			err = fmt.Errorf("the map has no entry for %q", found[i])
		}
		found[i] = mapped
	}
	return found, err
}

// one returns the only value. A nil pick finds the empty one.
func (p *pick) one(answer string) (string, error) {
	if p == nil {
		return "", nil
	}
	found, err := p.all(answer)
	switch {
	case err != nil:
		return "", err
	case len(found) == 0 && p.Default != nil:
		return *p.Default, nil
	case len(found) == 0:
		return "", errors.New(`one value is needed, and there is none: if that can happen, give a "default"`)
	case len(found) != 1:
		return "", fmt.Errorf("one value is needed, and there are %d", len(found))
	}
	return found[0], nil
}

func (p *pick) find(answer string) ([]string, error) {
	found := []string{strings.TrimSpace(answer)}
	if path := strings.Trim(p.At, "."); path != "" {
		if !json.Valid([]byte(answer)) {
			return nil, errors.New("the answer is not JSON")
		}
		var err error
		found, err = walk(json.RawMessage(found[0]), splitPath(path))
		if err != nil {
			return nil, err
		}
	}
	for i := 0; p.Base64 && i < len(found); i++ {
		decoded, err := base64.StdEncoding.DecodeString(found[i])
		if err != nil {
			return nil, fmt.Errorf("%q is not base64", found[i])
		}
		found[i] = string(decoded)
	}
	if p.Match.re == nil {
		return found, nil
	}
	var matches []string
	for _, s := range found {
		for _, m := range p.Match.re.FindAllStringSubmatch(s, -1) {
			matches = append(matches, m[min(1, len(m)-1)])
		}
	}
	if len(matches) == 0 {
		return nil, absence{fmt.Errorf("nothing matches %q", p.Match.re)}
	}
	return matches, nil
}

// walk follows a path through valid JSON. Numbers stay as they were written, so
// 64-bit IDs survive.
func walk(value json.RawMessage, path []string) ([]string, error) {
	if string(value) == "null" {
		return nil, absence{errors.New("the value is null")}
	}
	if len(path) == 0 {
		var s string
		if json.Unmarshal(value, &s) != nil {
			s = string(value)
		}
		return []string{s}, nil
	}
	var (
		items []json.RawMessage
		keys  []string
		inner = map[string]json.RawMessage{}
	)
	switch {
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			keys = append(keys, strconv.Itoa(i))
			inner[keys[i]] = item
		}
	case json.Unmarshal(value, &inner) == nil:
		keys = slices.Sorted(maps.Keys(inner))
	default:
		return nil, fmt.Errorf("a single value has no %q in it", path[0])
	}
	test, isFilter := parseFilter(path[0])
	if path[0] != "*" && !isFilter {
		if _, ok := inner[path[0]]; !ok {
			return nil, absence{nearest.Unknown("key", path[0], keys)}
		}
		return walk(inner[path[0]], path[1:])
	}
	var found []string
	for _, key := range keys {
		if isFilter && !test.passes(inner[key]) {
			continue
		}
		more, err := walk(inner[key], path[1:])
		if err != nil {
			// Not an absence: one odd item must not make the whole list look empty.
			return nil, errors.New("item " + key + ": " + err.Error())
		}
		found = append(found, more...)
	}
	return found, nil
}
