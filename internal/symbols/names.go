package symbols

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sunder-harness/sunder/internal/text"
)

// withoutTypeArguments names all instances of a generic Go function as a stack trace does.
func withoutTypeArguments(name string) string {
	from, to := strings.Index(name, "["), strings.LastIndex(name, "]")
	if from < 0 || to < from {
		return name
	}
	return name[:from] + "[...]" + name[to+1:]
}

var punctuation = strings.NewReplacer("(*", "", ")", "", "(", "", "[...]", "", "<", "", ">", "")

// Plain drops the punctuation that a name need not be given with: wal.(*WAL).Save becomes
// wal.WAL.Save, and Rust's <wal::Wal>::sync becomes wal::Wal::sync.
func Plain(name string) string { return punctuation.Replace(name) }

// Short drops the folders from a name, which is enough for a reader: wal.(*WAL).Save, or wal.go:12.
func Short(name string) string { return lastFolder.FindString(name) }

// Split cuts a function's name after its Go package, or else before its last "::". A name with neither has no package.
func Split(name string) (pkg, rest string) {
	if i := strings.LastIndex(name, "::"); i >= 0 {
		return name[:i], name[i+2:]
	}
	folders := strings.LastIndex(name, "/") + 1
	if last, rest, found := strings.Cut(name[folders:], "."); found {
		return name[:folders] + last, rest
	}
	return "", name
}

// lastFolder keeps the folder before a module's major version, which says nothing alone: raft/v3.(*node).Step.
var lastFolder = regexp.MustCompile(`([^/]*/v\d+\.)?[^/]*$`)

const separators = "./:"

// endsWith reports whether end is the last whole words of name.
func endsWith(name, end string) bool {
	rest, found := strings.CutSuffix(name, end)
	return found && end != "" && (rest == "" || strings.ContainsAny(rest[len(rest)-1:], separators))
}

// match returns the one name that is given, or else the one that ends with it.
func match(thing, given string, names []string, plain func(string) string) (string, error) {
	want := plain(given)
	var found []string
	for _, name := range names {
		if plain(name) == want {
			return name, nil
		}
		if endsWith(plain(name), want) {
			found = append(found, name)
		}
	}
	const longest, listed = 200, 8
	given = text.Shorten(given, longest)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(names) == 0:
		return "", refuse("unknown %s %q: the program is stripped of all its symbols", thing, given)
	case len(found) == 0:
		return "", refuse("unknown %s %q: the nearest is %q", thing, given, nearest(text.Shorten(want, longest), names, plain))
	case len(found) > listed:
		found = append(found[:listed], fmt.Sprintf("and %d more", len(found)-listed))
	}
	return "", refuse("%q is the end of several %ss; give more of the name: %s", given, thing, strings.Join(found, ", "))
}

// nearest compares want with as many last words of each name as it has itself.
func nearest(want string, names []string, plain func(string) string) string {
	words := func(s string) []string {
		return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return strings.ContainsRune(separators, r) })
	}
	wanted := words(want)
	distances := make(map[string]int, len(names))
	for _, name := range names {
		has := words(plain(name))
		has = has[max(0, len(has)-len(wanted)):]
		distances[name] = levenshtein.ComputeDistance(strings.Join(wanted, "."), strings.Join(has, "."))
	}
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
}
