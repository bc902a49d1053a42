package recovery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// The small steps of a recovery, beside those of any change.
var (
	rewindPart  = steps.Part{Name: "rewind"}
	forcePart   = steps.Part{Name: "force"}
	unpackPart  = steps.Part{Name: "unpack"}
	restorePart = steps.Part{Name: "restore"}
	verifyPart  = steps.Part{Name: "verify"}

	parts = slices.Concat(members.Parts, steps.PartNames(rewindPart, forcePart, unpackPart, restorePart, verifyPart))
)

// procedure is what the tasks of one recovery share.
type procedure struct {
	// heirs are the voters that go on, and leftOut the nodes of the main group that do not.
	heirs, leftOut nodes.List
	rewind         history.Rewind
	// marks are those to look for afterwards, the oldest first.
	marks []history.Mark
	// resumed is the time from which every request meets the recovered store.
	resumed time.Duration
}

// mainGroup lists the nodes that have a place in the main group, or run as a clone of one that has.
func mainGroup(c *nodes.Cluster) nodes.List {
	return c.Where(func(st nodes.State) bool { return st.Role != "" && (st.ShouldRun() || st.Membership == nodes.Lost) })
}

// carryOut begins the step and runs its tasks, unless another change is under way. The roster
// could not say what a change means that overlaps a recovery.
func (p *procedure) carryOut(ctx context.Context, s *steps.Step, sentence string, tasks ...members.Task) error {
	done, err := members.Exclusive(s.Runner)
	if err != nil {
		return err
	}
	defer done()
	s.Begin(sentence, p.heirs...)
	involved := slices.Concat(p.heirs, p.leftOut)
	for _, nd := range involved {
		nd.BeginChange()
	}
	release := onEach(involved, func(_ context.Context, _ *steps.Step, nd *nodes.Node) error {
		nd.EndChange()
		return nil
	})
	return s.Probed("the cluster serves", members.CarryOut(ctx, s, p.heirs[0], slices.Concat(tasks, []members.Task{p.verify, p.announceLoss, release})...))
}

// onEach returns a task that runs another on several nodes at once.
func onEach(list nodes.List, task members.Task) members.Task {
	return func(ctx context.Context, s *steps.Step, _ *nodes.Node) error {
		return steps.Each(list, func(nd *nodes.Node) error { return task(ctx, s, nd) })
	}
}

// logRewind is the last task before any data is lost. From here the left-out nodes are no members.
func (p *procedure) logRewind(_ context.Context, s *steps.Step, _ *nodes.Node) error {
	oldVoters := len(mainGroup(s.Cluster).Where(func(st nodes.State) bool { return st.Role == history.Voter }))
	for _, nd := range p.leftOut {
		if err := members.LeaveOut(s, nd, oldVoters); err != nil {
			return err
		}
	}
	part := s.Part(rewindPart)
	return part.Run(func(part *steps.Step) error {
		part.Begin("accept the loss of what was written after " + text.Clock(p.rewind.Kept))
		part.Record.Rewind = &p.rewind
		return nil
	})
}

// verify looks for the marks, up to the first that is gone.
func (p *procedure) verify(ctx context.Context, s *steps.Step, _ *nodes.Node) error {
	c := s.Cluster
	return s.Part(verifyPart).Run(func(part *steps.Step) error {
		part.Begin("see how much has survived")
		resumed := history.Resumed{At: p.resumed}
		for i, mark := range p.marks {
			// A system whose reads lag gets a window to show the one mark that it has to.
			var patience time.Duration
			if i == 0 {
				patience = c.Rules.Window
			}
			var err error
			mark.Found, err = find(ctx, c, mark, patience)
			if err != nil {
				return err
			}
			resumed.Marks = append(resumed.Marks, mark)
			if !mark.Found {
				break
			}
		}
		marksOf(s.Runner).forget()
		part.Record.Resumed = &resumed
		return part.Probed(fmt.Sprintf("%s looked for", text.Plural(len(resumed.Marks), "mark")), nil)
	})
}

func find(ctx context.Context, c *nodes.Cluster, mark history.Mark, patience time.Duration) (found bool, _ error) {
	read := func(ctx context.Context, _ *nodes.Node, conn systems.Conn) error {
		value, err := conn.(workloads.Register).Read(ctx, mark.Key)
		found = value == markValue
		return err
	}
	for until := time.Now().Add(patience); ; {
		err := insist(ctx, c, func(turn int) error { return askVoter(ctx, c, turn, c.System.Pace.Request, read) })
		if err != nil || found || !time.Now().Before(until) {
			return found, err
		}
		if err := pause.For(ctx, retryPause); err != nil {
			return false, err
		}
	}
}

// announceLoss removes the left-out members in the ordinary way too, where the system would take
// them in again: other nodes may still vouch for them. A refusal does not hold the recovery up.
func (p *procedure) announceLoss(ctx context.Context, s *steps.Step, _ *nodes.Node) error {
	c := s.Cluster
	if c.Can[ability.ShutOut] || !c.Can[ability.Remove] {
		return nil
	}
	gone := p.leftOut.Where(func(st nodes.State) bool { return st.Membership == nodes.Removed && st.OnRoster() })
	return steps.IgnoreMiss(onEach(gone, members.Remove)(ctx, s, nil))
}
