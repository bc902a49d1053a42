package nodes

import (
	"github.com/sunder-harness/sunder/internal/crash"
	"github.com/sunder-harness/sunder/internal/text"
)

// longestLine bounds a line of a server's log that the history quotes.
const longestLine = 600

func (nd *Node) noteLine(process string, line []byte) {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	if nd.tails[process] == nil {
		nd.tails[process] = &crash.Tail{}
	}
	nd.tails[process].Add(text.Clip(string(line), longestLine))
}

// printed reports whether one of the process's last lines contains the words.
func (nd *Node) printed(process, words string) bool {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	t := nd.tails[process]
	return t != nil && t.Printed(words)
}

// takeTail returns the lines that can explain a process's exit, and forgets them.
func (nd *Node) takeTail(process string) []string {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	t := nd.tails[process]
	if t == nil {
		return nil
	}
	delete(nd.tails, process)
	return t.Lines()
}
