package nemesis

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers/membership"
)

const (
	tailLines   = 12
	longestLine = 600
)

// tail keeps the end of a process's output. After a panic it keeps the start of
// that instead, which hundreds of goroutines would otherwise push out.
type tail struct {
	lines    []string
	panicked bool
	// helping means that the process is printing its usage, after the line that says why.
	helping bool
}

func (nd *node) noteLine(process string, line []byte) {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	t := nd.tails[process]
	if t == nil {
		t = &tail{}
		nd.tails[process] = t
	}
	switch {
	case t.helping || len(t.lines) == 1 && bytes.HasPrefix(line, []byte("Usage")):
		t.helping = true
		return
	case !t.panicked && membership.IsCrash(line):
		t.lines, t.panicked = nil, true
	case len(t.lines) < tailLines:
	case t.panicked:
		return
	default:
		t.lines = slices.Delete(t.lines, 0, 1)
	}
	t.lines = append(t.lines, clip(string(line)))
}

func (nd *node) takeTail(process string) tail {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	t := nd.tails[process]
	if delete(nd.tails, process); t == nil {
		return tail{}
	}
	return *t
}

func clip(line string) string {
	if len(line) > longestLine {
		return strings.ToValidUTF8(line[:longestLine], "") + "…"
	}
	return line
}

func (t tail) mentions(lowerCase string) bool {
	return slices.ContainsFunc(t.lines, func(line string) bool { return strings.Contains(strings.ToLower(line), lowerCase) })
}
