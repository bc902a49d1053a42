// Package nearest words the error for a name that is not on a list.
package nearest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/text"

	"github.com/agnivade/levenshtein"
)

// longest bounds the work on, and the echo of, a word that is not a word.
const longest = 80

// Unknown says that word is not a valid thing, and which valid one is nearest.
func Unknown(thing, word string, valid []string) error {
	word = text.Shorten(word, longest)
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q: there is none to choose from", thing, word)
	}
	distance := func(s string) int { return levenshtein.ComputeDistance(strings.ToLower(word), s) }
	best := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	if distance(best) <= max(1, len(best)/3) || len(valid) == 1 {
		return fmt.Errorf("unknown %s %q: did you mean %q?", thing, word, best)
	}
	return fmt.Errorf("unknown %s %q: the nearest is %q (valid: %s)", thing, word, best, strings.Join(valid, ", "))
}

// Check returns nil if word is valid, and otherwise the error of Unknown.
func Check(thing, word string, valid ...string) error {
	if slices.Contains(valid, word) {
		return nil
	}
	return Unknown(thing, word, valid)
}

// Find returns the item with the given name, in any letter case.
func Find[T any](thing, word string, items []T, name func(T) string) (T, error) {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
		if strings.EqualFold(names[i], word) {
			return item, nil
		}
	}
	var none T
	return none, Unknown(thing, word, names)
}

// Close reports whether word is only a slip of the finger from a valid one.
func Close(word string, valid []string) bool {
	return len(word) <= longest && slices.ContainsFunc(valid, func(s string) bool {
		return levenshtein.ComputeDistance(strings.ToLower(word), s) <= 2
	})
}
