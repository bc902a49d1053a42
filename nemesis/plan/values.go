package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// Word is a name that is read in any letter case and kept in lower case.
type Word = yamlfile.Word

// Words splits a list written with commas.
func Words(list string) []Word { return yamlfile.Words(list) }

// Duration is a length of time, written "90", "90 s" or "1m30s".
type Duration = yamlfile.Duration

// Settings are a system's options by key.
type Settings = yamlfile.Settings

// Error is a fault in the input, with its place where that is known.
type Error = yamlfile.Error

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
		kind = strings.ToLower(strings.TrimSpace(kind))
		if _, twice := (*n)[kind]; twice {
			return fmt.Errorf("%q gives two numbers for one kind of node: write it like 5, or server=3,client=2", text)
		}
		(*n)[kind] = number
	}
	return nil
}

// Count is how many nodes are of the default kind or of one of the others given.
func (n Nodes) Count(kinds []string) int {
	count := n[""]
	for _, kind := range kinds {
		count += n[kind]
	}
	return count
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
