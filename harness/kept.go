package harness

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
)

// tellKept says how to reach each server that the run leaves behind.
func (r *run) tellKept(ctx context.Context, programs *programs) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	for _, name := range r.layout.Names() {
		id, _, running := r.nemesis.Running(name)
		if !running {
			continue
		}
		news := fmt.Sprintf("%s is kept at %s", name, id.Addr)
		// The address is worth telling even if the ports cannot be had.
		if ports, _ := r.nemesis.Agent(name).Listening(ctx); len(ports) > 0 {
			news += ", listening on " + strings.Trim(fmt.Sprint(ports), "[]")
		}
		r.options.tell(news)
	}
	directions := []string{"to remove the nodes: sunder clean"}
	if guide, ok := r.network.(cluster.Guide); ok {
		first := r.nemesis.Agent(r.layout.Slots[0].Name)
		directions = guide.Directions(first.Name, programs.path(first, cmp.Or(r.main().Name, "PROGRAM"), r.scenario.Version))
	}
	for _, line := range directions {
		r.options.tell(line)
	}
}
