package docker

import "fmt"

// Directions implements cluster.Guide.
func (r *run) Directions(node, program string) []string {
	return []string{
		"this machine reaches those addresses directly",
		fmt.Sprintf("to run a program on a node: docker exec %s-%s %s", r.name(), node, program),
		"to remove the nodes: sunder clean",
	}
}
