package harness

import (
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/crash"
)

// These bound what a node that crashes in a loop adds to the history.
const (
	mostCrashLines   = 100
	longestCrashLine = 500
)

// notingCrashes hands each line on, and logs those that tell of a crash. The crash
// of a worker, or of a server under a supervisor of its own, ends in no exit.
func (r *run) notingCrashes(write func(node, process string, line []byte)) func(node, process string, line []byte) {
	// A node's lines come from one goroutine.
	noted := map[string]*int{}
	for _, node := range r.layout.Names() {
		noted[node] = new(int)
	}
	return func(node, process string, line []byte) {
		write(node, process, line)
		start := string(line[:min(len(line), longestCrashLine)])
		if *noted[node] < mostCrashLines && crash.Fatal(start) {
			*noted[node]++
			r.log.Append(history.Event{Match: &history.Match{Node: node, Pattern: crash.Pattern, Line: strings.ToValidUTF8(start, "")}})
		}
	}
}
