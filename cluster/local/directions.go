//go:build linux

package local

import "fmt"

// Directions implements cluster.Guide. The hub holds the clients' address.
func (n *network) Directions(_, _ string) []string {
	return []string{
		fmt.Sprintf("to reach those addresses, put this before a command: nsenter -t %d -U -n --preserve-credentials", n.hub.process.Pid),
		"to remove the nodes: sunder clean",
	}
}
