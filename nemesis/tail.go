package nemesis

import (
	"strings"

	"github.com/sunder-harness/sunder/internal/crash"
)

const longestLine = 600

func (nd *node) noteLine(process string, line []byte) {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	if nd.tails[process] == nil {
		nd.tails[process] = &crash.Tail{}
	}
	nd.tails[process].Add(clip(string(line)))
}

// takeTail returns the lines that can explain a process's exit, and forgets them.
func (nd *node) takeTail(process string) []string {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	t := nd.tails[process]
	if t == nil {
		return nil
	}
	delete(nd.tails, process)
	return t.Lines()
}

func clip(line string) string {
	if len(line) > longestLine {
		return strings.ToValidUTF8(line[:longestLine], "") + "…"
	}
	return line
}
