package recovery

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"sync"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// Backup is the verb "backup".
var Backup = plan.Kind{
	Verb: "backup",
	Doc:  "take a snapshot of the data through a node; the step's id names it for a restore",
	New:  func() plan.Args { return &backup{} },
}

type backup struct {
	// Via defaults to the leader.
	Via plan.Target `yaml:"via" short:"true"`
}

// snapshot is a backup, with what is known of its age.
type snapshot struct {
	// step is the position of the step that took it.
	step int
	data []byte
	// marks has one from just before the backup, and if that could be written, one from just after it.
	marks []history.Mark
	// rewind is what a restore of it admits.
	rewind history.Rewind
}

// snapshots maps the ID of each backup step to its *snapshot, and the empty ID to the latest.
type snapshots struct{ sync.Map }

// backupFile is where a node has a backup. It is apart from the data, which a restore deletes.
func backupFile(nd *nodes.Node) string { return path.Join(nd.ConfigDir(), "backup") }

func (b *backup) Check(s *plan.Scope) error { return cmp.Or(s.Need(ability.Restore), s.One(b.Via)) }

func (b *backup) Apply(ctx context.Context, s *steps.Step) error {
	c, m, usual := s.Cluster, marksOf(s.Runner), plan.Target(plan.Any)
	if c.Can[ability.NameLeader] {
		usual = plan.Leader
	}
	via, err := s.ResolveOne(ctx, cmp.Or(b.Via, usual))
	if err != nil {
		return err
	}
	s.Begin("take a backup through "+via.Slot, via)
	before, err := m.writeInsisting(ctx, c)
	if err != nil {
		return err
	}
	taken := &snapshot{step: s.Record.Plan, marks: []history.Mark{before}}
	err = insist(ctx, c, func(int) (err error) {
		taken.data, err = take(ctx, c, via, before)
		return err
	})
	if err != nil {
		return err
	}
	taken.rewind = history.Rewind{Kept: before.Sent, Undone: c.Log.Now()}
	if after, err := m.writeInsisting(ctx, c); err == nil {
		taken.marks = append(taken.marks, after)
	}
	all := steps.Shared[snapshots](s.Runner)
	all.Store(s.Source.ID, taken)
	all.Store(plan.Word(""), taken)
	return s.Probed(fmt.Sprintf("it has %s", text.Plural(len(taken.data), "byte")), nil)
}

// take makes one attempt, once the node holds the mark. Before that its copy could be of any age.
func take(ctx context.Context, c *nodes.Cluster, via *nodes.Node, mark history.Mark) (data []byte, _ error) {
	if conn := via.State().Conn; workloads.Has[systems.LocalReader](conn) && !holds(ctx, c, conn, mark) {
		return nil, steps.Fail("%s has not caught up", via.Slot)
	}
	// The file is there beforehand for a command that runs as another user.
	if err := via.WriteFile(ctx, backupFile(via), nil, 0o666); err != nil {
		return nil, err
	}
	err := ask(ctx, via, c.Rules.Deadline, func(ctx context.Context, _ *nodes.Node, conn systems.Conn) (err error) {
		data, err = conn.(systems.BackupTaker).TakeBackup(ctx, backupFile(via))
		return err
	})
	if err == nil && data == nil {
		data, err = via.ReadFile(ctx, backupFile(via))
	}
	if err == nil && len(data) == 0 {
		err = fmt.Errorf("the request for a backup succeeded on %s, and gave nothing", via.Slot)
	}
	return data, err
}
