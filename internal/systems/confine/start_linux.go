package confine

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
)

// way is one means of confinement.
type way struct {
	name  string
	start func(*carrier, *exec.Cmd) error
}

// bestWay tries each, since too many things can forbid one to ask them all.
var bestWay = sync.OnceValues(func() (way, error) {
	noNamespaces := tryNamespaces()
	if noNamespaces == nil {
		return way{"each gets a network namespace", (*carrier).startInNamespaces}, nil
	}
	noFilter := tryFilter()
	if noFilter == nil {
		return way{"each runs under a seccomp filter, since user namespaces are restricted", (*carrier).startFiltered}, nil
	}
	return way{}, fmt.Errorf("a driver needs user namespaces (%w), or else a seccomp filter on Linux 5.19 or later (%w): allow either, or in a container add --cap-add SYS_PTRACE", noNamespaces, noFilter)
})

// Method says how programs are confined on this machine, or why they cannot be.
func Method() (string, error) {
	w, err := bestWay()
	return w.name, err
}

// Start starts the program cmd.Args[0] as the leader of a process group. Its routes
// work until ctx ends, and wait then returns once they are closed. After an error
// the command has been reaped.
func Start(ctx context.Context, cmd *exec.Cmd, routes Routes) (wait func(), err error) {
	w, err := bestWay()
	if err != nil {
		return nil, err
	}
	c := &carrier{Routes: routes, ctx: ctx}
	return c.tasks.Wait, w.start(c, cmd)
}
