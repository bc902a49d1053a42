// Package testkit lets tests and benchmarks look at processes, compile C, make images, and print their figures.
package testkit

import "fmt"

// Row prints a row of a table in docs/performance.md. The format separates cells by " | ".
func Row(format string, cells ...any) { fmt.Printf("\n| "+format+" |\n", cells...) }
