package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems/servers"
)

func (s *session) doctorCommand() *urfave.Command {
	return &urfave.Command{
		Name:        "doctor",
		Usage:       "say what works on this machine, and how to mend what does not",
		Description: "Exits 0 if some runtime works, and 4 if none does.\n\nsunder doctor",
		Flags:       []urfave.Flag{&urfave.StringFlag{Name: "agent", Usage: "the `PATH` of a Linux build of sunder, if this is not one"}},
		Action:      s.doctor,
	}
}

func (s *session) doctor(c *urfave.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	health := checkers.Error
	for _, r := range s.Runtimes {
		err := r.Available(c.Context)
		if err == nil {
			err = tryOut(c.Context, r, c.String("agent"))
		}
		works := "made two nodes and cut the link between them"
		if err == nil && health != checkers.Pass {
			health, works = checkers.Pass, works+"; it is the default"
		}
		s.diagnose(r.Name()+" runtime", works, err)
	}
	goPath, err := exec.LookPath("go")
	if err != nil {
		err = errors.New("not on the PATH, so no server can be built: install Go, or pass --binary or --image")
	}
	s.diagnose("go", goPath, err)
	for _, system := range s.Systems {
		state := "not in the cache yet: the first run gets it, which can take minutes"
		if binary, ok := (servers.Cache{}).Cached(system.Programs[0].Name, system.Version); ok {
			state = binary.Path
		}
		s.diagnose(system.Name+" "+system.Version, state, nil)
	}
	return verdict(health)
}

func (s *session) diagnose(what, works string, err error) {
	if err != nil {
		s.print(indented("", fmt.Sprintf("no   %s: %v", what, err)))
	} else {
		s.print(indented("", fmt.Sprintf("ok   %s: %s", what, works)))
	}
}

// tryOut does on two idle nodes what every run needs, since a runtime that
// starts may still lack a kernel module.
func tryOut(ctx context.Context, r cluster.Runtime, agent string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	network, err := r.Create(ctx, cluster.Spec{Run: "doctor-" + strings.ToLower(rand.Text()[:8]), Nodes: []string{"n1", "n2"}, Agent: agent})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, network.Close(context.WithoutCancel(ctx))) }()
	var nodes []*cluster.Node
	for _, slot := range network.Slots() {
		node, err := cluster.Connect(ctx, slot, false, cluster.Hooks{})
		if err != nil {
			return err
		}
		defer func() { _ = node.Close() }()
		nodes = append(nodes, node)
	}
	if err := nodes[0].SetRules(ctx, []cluster.Rule{{From: nodes[1].Addr(), Action: cluster.Reset, ID: 1}}); err != nil {
		return err
	}
	_, err = cluster.Confirm(ctx, nodes)
	return err
}
