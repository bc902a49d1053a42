package docker

import "fmt"

// Directions implements cluster.Guide.
func (r *run) Directions(node, program string) []string {
	reach := "this machine reaches those addresses directly"
	if r.relayed {
		reach = "only containers on the network " + r.name() + " reach those addresses"
	}
	return []string{
		reach,
		fmt.Sprintf("to run a program on a node: docker exec %s-%s %s", r.name(), node, program),
		"to remove the nodes: sunder clean",
	}
}
