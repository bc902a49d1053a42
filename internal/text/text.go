// Package text makes what servers said safe to show, and writes numbers the way
// that people read them.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Printable returns s as one line in which everything is visible: control
// characters, invisible formatting and invalid UTF-8 become Go escapes.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			quoted := strconv.QuoteRuneToGraphic(r)
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// Block is Printable for text of several lines: it keeps line breaks and tabs.
func Block(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\r\n", "\n"), "\n")
	for i, line := range lines {
		cells := strings.Split(line, "\t")
		for j, cell := range cells {
			cells[j] = Printable(cell)
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines, "\n")
}

// Shorten cuts s to at most limit bytes, between two characters, and marks the cut with "…".
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return prefix(s, limit) + "…"
}

// Clip is Shorten, and also says how much was cut.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	kept := prefix(s, limit)
	return fmt.Sprintf("%s… (%s more)", kept, Plural(len(s)-len(kept), "byte"))
}

func prefix(s string, limit int) string {
	cut := limit
	for cut > max(0, limit-utf8.UTFMax) && !utf8.RuneStart(s[cut]) {
		cut--
	}
	return s[:cut]
}

// Count writes 1234567 as "1,234,567".
func Count(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural writes "1 run" or "2 runs".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Tries is [Plural] for the one noun that needs more than an s.
func Tries(n int) string {
	if n == 1 {
		return "1 try"
	}
	return Count(n) + " tries"
}

// Clock writes a moment on the run's clock.
func Clock(t time.Duration) string { return fmt.Sprintf("%.2f s", t.Seconds()) }

// Span writes a length of time to about three digits.
func Span(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 100*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < 10*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	default:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
}

// List joins names as a sentence does: "n1, n2 and n3".
func List(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// Quote fits a server's words into a sentence. A long error loses its middle,
// because wrapping puts the cause at the end.
func Quote(words string) string {
	const half = 100
	r := []rune(strings.Join(strings.Fields(words), " "))
	if len(r) > 2*half {
		return `"` + string(r[:half]) + "…" + string(r[len(r)-half:]) + `"`
	}
	return `"` + string(r) + `"`
}
