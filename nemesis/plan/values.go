package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Word is a name that is read in any letter case and kept in lower case.
type Word string

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Word) UnmarshalText(text []byte) error {
	*w = Word(strings.ToLower(strings.Join(strings.Fields(string(text)), " ")))
	return nil
}

// Duration is a length of time, written "90", "90 s" or "1m30s".
type Duration time.Duration

// maxDuration is far beyond any run, and far from overflow.
const maxDuration = 1000 * time.Hour

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	parsed, err := time.ParseDuration(s)
	if err != nil || parsed < 0 || parsed > maxDuration {
		return fmt.Errorf("%q is not a duration between 0 and 1000h: write it like 90s, 1m30s or 250ms", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return time.Duration(d).String() }

// Std returns the duration as the time package's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// Nodes counts the nodes that a cluster starts with, by kind. The empty kind is
// the system's first. It is written "5", or "{server: 3, client: 2}".
type Nodes map[string]int

// UnmarshalText reads "5" or "server=3,client=2".
func (n *Nodes) UnmarshalText(text []byte) error {
	*n = Nodes{}
	for part := range strings.SplitSeq(string(text), ",") {
		kind, count, ok := strings.Cut(part, "=")
		if !ok {
			kind, count = "", part
		}
		number, err := strconv.Atoi(strings.TrimSpace(count))
		if err != nil {
			return fmt.Errorf("%q is not a number of nodes: write it like 5, or server=3,client=2", text)
		}
		(*n)[strings.ToLower(strings.TrimSpace(kind))] = number
	}
	return nil
}

func (n Nodes) flow() string {
	if count, ok := n[""]; ok && len(n) == 1 {
		return strconv.Itoa(count)
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(n)) {
		parts = append(parts, fmt.Sprintf("%s: %d", quote(kind), n[kind]))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
