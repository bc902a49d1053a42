package consul

import (
	"strings"
	"testing"
)

func FuzzCheckDepth(f *testing.F) {
	for _, seed := range []string{"acl { tokens { agent = \"a\" } }", "service \"web\" { tags = [\"a\"] } # [[", "a = <<E\n{{\nE\n", "]}[/*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Every level takes a character at least.
		if err := checkDepth([]byte(text)); err != nil && len(text) <= 64 {
			t.Errorf("%q: %v", text, err)
		}
		if checkDepth([]byte(strings.Repeat("[", 65)+text)) == nil {
			t.Errorf("%q hides the brackets before it", text)
		}
	})
}
