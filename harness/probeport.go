package harness

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
)

// probePortTaken matches a server's complaint that it cannot listen on the probe port.
var probePortTaken = regexp.MustCompile(fmt.Sprintf(`(?i)\b%d\b.*already in use|already in use.*\b%[1]d\b`, cluster.ProbePort))

// portClashNotes explains the exit of a server that wanted the probe port, which its own log cannot.
func portClashNotes(h *history.History) []string {
	for _, e := range h.Events {
		if e.Exit != nil && slices.ContainsFunc(e.Exit.Tail, probePortTaken.MatchString) {
			return []string{fmt.Sprintf("%s on %s wanted port %d, which sunder uses on each node's address for its probes: have it listen on 127.0.0.1, or on another port",
				e.Exit.Process, e.Exit.Node, cluster.ProbePort)}
		}
	}
	return nil
}
