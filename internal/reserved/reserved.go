// Package reserved knows which words are targets in a plan, so that no kind of node is given one as its name.
package reserved

import (
	"regexp"
	"slices"
	"strings"
)

var (
	words = strings.Fields("leader follower learner node minority majority all removed new none clients halves bridge ring")
	slot  = regexp.MustCompile(`^n[0-9]+$`)
)

// Target reports whether a word means something as a target already.
func Target(word string) bool { return slices.Contains(words, word) || slot.MatchString(word) }
