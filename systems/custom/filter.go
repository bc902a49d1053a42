package custom

import (
	"encoding/json"
	"regexp"
	"slices"
)

// segment is a key with a filter in brackets, within which dots do not part a path, or else a plain key.
var segment = regexp.MustCompile(`([^.\[]*)(\[[^\]=]+=[^\]]*\])|[^.]+`)

// splitPath parts "members[role=leader].name" into its three steps.
func splitPath(path string) (steps []string) {
	for _, m := range segment.FindAllStringSubmatch(path, -1) {
		switch {
		case m[2] == "":
			steps = append(steps, m[0])
		case m[1] == "":
			steps = append(steps, m[2])
		default:
			steps = append(steps, m[1], m[2])
		}
	}
	return steps
}

// filter picks the items in which a path leads to a value, or does not.
type filter struct {
	path    []string
	value   string
	negated bool
}

var filterText = regexp.MustCompile(`^\[\s*([^\]=]*?)\s*(!?)=\s*([^\]]*?)\s*\]$`)

func parseFilter(step string) (filter, bool) {
	m := filterText.FindStringSubmatch(step)
	if m == nil {
		return filter{}, false
	}
	return filter{splitPath(m[1]), m[3], m[2] != ""}, true
}

func (f filter) passes(item json.RawMessage) bool {
	// An item that lacks the field does not have the value.
	found, _ := walk(item, f.path)
	return slices.Contains(found, f.value) != f.negated
}
