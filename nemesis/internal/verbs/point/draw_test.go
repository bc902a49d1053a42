package point

import (
	"fmt"
	"slices"
	"testing"
)

func TestADrawDoesNotDependOnTheFunctionsThatItPassesOver(t *testing.T) {
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("f", i))
	}
	drawn := map[string]bool{}
	for seed := range uint64(200) {
		name := pick(names, seed)
		drawn[name] = true
		fewer := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other != name && len(other)%2 == int(seed%2) })
		if again := pick(fewer, seed); again != name {
			t.Errorf("seed %d draws %s from all, and %s from %q", seed, name, again, fewer)
		}
	}
	if len(drawn) != len(names) {
		t.Errorf("only %d of %d were ever drawn", len(drawn), len(names))
	}
}
