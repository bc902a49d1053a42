package results

import "github.com/sunder-harness/sunder/results/internal/text"

// Printable returns s as one line that is safe for a terminal, JUnit or
// Markdown: control characters, escapes and invalid UTF-8 become visible text
// such as \x1b. Whatever a server or a history said goes through it.
func Printable(s string) string { return text.Printable(s) }
