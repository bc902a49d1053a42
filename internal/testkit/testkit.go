// Package testkit holds what the tests and benchmarks of several packages need.
package testkit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError fails the test unless the error says each of the parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got error %v, want one that says %q", err, parts)
	}
}

// Row prints a row of a table in docs/performance.md. The format separates cells by " | ".
func Row(format string, cells ...any) { fmt.Printf("\n| "+format+" |\n", cells...) }
