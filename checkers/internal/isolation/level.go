package isolation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/text"
)

// strength says which cycles of dependencies are forbidden. Each includes those before it.
type strength uint8

const (
	uncommitted  strength = iota // cycles of ww edges
	committed                    // cycles of ww and wr edges
	snapshot                     // cycles with no two rw edges in a row
	serializable                 // all cycles
)

// ordering says which edges are added to the dependencies. Real time includes
// the order of each process.
type ordering uint8

const (
	unordered ordering = iota
	byProcess
	byRealTime
)

// A class is a set of cycles.
type class struct {
	strength strength
	ordering ordering
}

func (c class) includes(other class) bool {
	return c.strength >= other.strength && c.ordering >= other.ordering
}

// Level is an isolation level.
type Level struct {
	name string
	class
}

// repeatableRead forbids the cycles that serializable does. As in Elle, it lets a
// transaction miss its own writes.
const repeatableRead = "repeatable-read"

// levels has the default first.
var levels = []Level{
	{"strict-serializable", class{serializable, byRealTime}},
	{"strong-session-serializable", class{serializable, byProcess}},
	{"serializable", class{serializable, unordered}},
	{repeatableRead, class{serializable, unordered}},
	{"strong-snapshot-isolation", class{snapshot, byRealTime}},
	{"strong-session-snapshot-isolation", class{snapshot, byProcess}},
	{"snapshot-isolation", class{snapshot, unordered}},
	{"strong-read-committed", class{committed, byRealTime}},
	{"strong-session-read-committed", class{committed, byProcess}},
	{"read-committed", class{committed, unordered}},
	{"strong-read-uncommitted", class{uncommitted, byRealTime}},
	{"strong-session-read-uncommitted", class{uncommitted, byProcess}},
	{"read-uncommitted", class{uncommitted, unordered}},
}

// Levels lists the names of the levels.
func Levels() []string {
	names := make([]string, len(levels))
	for i, l := range levels {
		names[i] = l.name
	}
	return names
}

// LevelNamed finds a level. The empty name means strict-serializable, and so does
// strong-serializable, which is Elle's other name for it.
func LevelNamed(name string) (Level, error) {
	if name == "strong-serializable" {
		return levels[0], nil
	}
	i := slices.Index(Levels(), cmp.Or(name, levels[0].name))
	if i < 0 {
		return Level{}, fmt.Errorf("unknown consistency level %q: the levels are %s", text.Clip(name, 80), strings.Join(Levels(), ", "))
	}
	return levels[i], nil
}

func (l Level) forbids(kind anomalyKind) bool {
	return l.strength >= anomalyKinds[kind].forbiddenFrom && (kind != internal || l.name != repeatableRead)
}

// implies reports whether every history that satisfies l satisfies the other level.
func (l Level) implies(other Level) bool {
	return l.includes(other.class) && (l.forbids(internal) || !other.forbids(internal))
}
