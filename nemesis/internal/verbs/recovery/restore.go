package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// Restore is the verb "restore".
var Restore = plan.Kind{
	Verb:     "restore",
	Doc:      "go back to a backup, on the same nodes or on new ones",
	New:      func() plan.Args { return &restore{} },
	Effect:   history.NodeDisturbed,
	Parts:    parts,
	Changes:  true,
	Rewinds:  true,
	Groups:   []string{group},
	Generate: generateRestore,
}

const same = "same"

type restore struct {
	// From is the ID of a backup step. The default is the latest.
	From plan.Word `yaml:"from" short:"true"`
	// Into is "same", the default, or "new".
	Into plan.Word `yaml:"into"`
	// Count is the size of a new cluster. The default is that of the first.
	Count int `yaml:"count"`
}

func (r *restore) Check(s *plan.Scope) error {
	if err := cmp.Or(s.Need(ability.Restore), s.StepOf(Backup.Verb, r.From), plan.Optional("choice", r.Into, same, plan.New)); err != nil {
		return err
	}
	if r.Into == plan.New {
		return s.Spares(cmp.Or(r.Count, s.Founders()))
	}
	if r.Count != 0 {
		return errors.New(`"count" needs "into: new"`)
	}
	return nil
}

// restoration is a restore under way.
type restoration struct {
	procedure
	backup systems.Backup
}

func (r *restore) Apply(ctx context.Context, s *steps.Step) error {
	c := s.Cluster
	stored, ok := steps.Shared[snapshots](s.Runner).Load(r.From)
	if !ok {
		return steps.Skip("the backup was not taken")
	}
	from := stored.(*snapshot)
	p := &restoration{
		procedure{heirs: s.Spares, rewind: from.rewind, marks: from.marks},
		systems.Backup{Data: from.data, Token: fmt.Sprint("restore-", s.ID())},
	}
	what, where := fmt.Sprint("restore the backup of step ", from.step), " into a new cluster of "
	if r.Into != plan.New {
		p.heirs, where = c.Where(nodes.State.Voter), " on "
	}
	if len(p.heirs) == 0 {
		return steps.Skip("no voter is left")
	}
	conn, _ := p.heirs[0].Offline()
	live, unpacks := workloads.Has[systems.Restorer](conn), workloads.Has[systems.Unpacker](conn)
	_ = conn.Close()
	if live && r.Into != plan.New && hasQuorum(c) {
		return p.carryOut(ctx, s, what+" into the running cluster", p.logRewind, p.restoreLive)
	}
	return p.carryOut(ctx, s, what+where+p.heirs.String(), p.refound(c, unpacks)...)
}

// refound lists the tasks that end the old cluster and begin another from the backup. Nodes that
// belong to no group, such as Consul's clients, are restarted too, since they know only the old one.
func (p *restoration) refound(c *nodes.Cluster, unpacks bool) []members.Task {
	old := mainGroup(c)
	p.leftOut = old
	if c.Can[ability.ChooseID] {
		p.leftOut = old.Without(p.heirs...)
	}
	dependants := c.Where(func(st nodes.State) bool { return st.MemberUp() && len(c.System.Role(st.Kind).Groups) == 0 }).Without(old...)
	found := func(_ context.Context, s *steps.Step, _ *nodes.Node) error {
		s.Cluster.Refound(p.heirs)
		return nil
	}
	tasks := []members.Task{onEach(slices.Concat(old, dependants), members.KillIfRunning), p.logRewind, onEach(p.heirs, members.Wipe), found}
	start := []members.Task{onEach(p.heirs, members.Start), onEach(p.heirs, members.Await)}
	if unpacks {
		tasks = slices.Concat(tasks, []members.Task{onEach(p.heirs, p.unpack), p.noteResumed}, start)
	} else {
		tasks = slices.Concat(tasks, start, []members.Task{p.restoreLive})
	}
	return append(tasks, onEach(dependants, members.Start))
}

func (p *restoration) noteResumed(_ context.Context, s *steps.Step, _ *nodes.Node) error {
	p.resumed = s.Cluster.Log.Now()
	return nil
}

// place puts the backup on a node.
func (p *restoration) place(ctx context.Context, nd *nodes.Node) (systems.Backup, error) {
	b := p.backup
	b.File = backupFile(nd)
	return b, nd.WriteFile(ctx, b.File, b.Data, 0o644)
}

func (p *restoration) unpack(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	return s.Part(unpackPart).Run(func(part *steps.Step) error {
		part.Begin("make the data of "+nd.Slot+" from the backup", nd)
		b, err := p.place(ctx, nd)
		// An earlier attempt may have left some.
		if err := cmp.Or(err, nd.RemoveAll(ctx, nd.DataDir())); err != nil {
			return err
		}
		conn, launch := nd.Offline()
		defer func() { _ = conn.Close() }()
		return steps.Ask(ctx, s.Cluster.Rules.Deadline, func(ctx context.Context) error { return conn.(systems.Unpacker).Unpack(ctx, launch, b) })
	})
}

// restoreLive waits for each answer as long as the deadline, which outlasts the faults. An
// attempt that was given up could take effect after a later one, and undo writes that must stand.
func (p *restoration) restoreLive(ctx context.Context, s *steps.Step, nd *nodes.Node) error {
	c := s.Cluster
	err := s.Part(restorePart).Run(func(part *steps.Step) error {
		part.Begin("send the backup to the cluster")
		return insist(ctx, c, func(turn int) error {
			return askVoter(ctx, c, turn, c.Rules.Deadline, func(ctx context.Context, via *nodes.Node, conn systems.Conn) error {
				b, err := p.place(ctx, via)
				if err != nil {
					return workloads.Definite(err)
				}
				return conn.(systems.Restorer).Restore(ctx, b)
			})
		})
	})
	return cmp.Or(err, p.noteResumed(ctx, s, nd))
}
