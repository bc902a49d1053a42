package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// damageKind completes the kind of a fault that destroys acknowledged data.
func damageKind[A any, P interface {
	*A
	action
}](verb, doc string, draw func(*plan.Draft, onData) P) plan.Kind {
	return plan.Kind{
		Verb: verb, Doc: doc, New: func() plan.Args { return P(new(A)) },
		Changes: true, OperatorError: true, Groups: []string{diskGroup},
		Generate: func(d *plan.Draft) []plan.Step {
			// A member that refuses its data must be removed, or its seat is lost for good.
			if d.Voters < leastVoters || !d.Can(removing) {
				return nil
			}
			return []plan.Step{{Args: draw(d, onData{onNodes{victim(d)}, true})}}
		},
	}
}

// onData is the argument that these faults share.
type onData struct {
	onNodes
	// Mend replaces a node that cannot rejoin at once, and not in the final heal.
	// A random plan needs that, since its next fault waits for a whole cluster.
	Mend bool `yaml:"mend"`
}

// onFiles is the argument of the faults that change single files.
type onFiles struct {
	onData
	// File narrows the choice to paths that end like a pattern, such as "*.wal".
	File string `yaml:"file" empty:"no"`
}

func (o *onFiles) Check(s *plan.Scope) error {
	if _, err := path.Match(o.File, ""); err != nil {
		return fmt.Errorf(`%q is not a pattern: write it like "*.wal"`, o.File)
	}
	return s.Targets(o.Nodes)
}

var truncateKind = damageKind("truncate", "kill servers, cut the tail off their newest file, and start them again",
	func(d *plan.Draft, on onData) *truncate {
		return &truncate{onFiles{onData: on}, plan.Pick[size](d, 1, 100, 4<<10, 64<<10)}
	})

type truncate struct {
	onFiles
	By size `yaml:"by"`
}

func (a *truncate) apply(ctx context.Context, s *step) error {
	by := cmp.Or(a.By, 4<<10)
	return a.inflict(ctx, s, "cut "+by.String()+" off the newest file of ", cluster.Damage{Truncate: int64(by)})
}

var wipeKind = damageKind("wipe", "kill members, delete their data, and start them again under their old ID",
	func(_ *plan.Draft, on onData) *wipe { return &wipe{on} })

type wipe struct{ onData }

func (w *wipe) apply(ctx context.Context, s *step) error {
	err := (&restart{onNodes: w.onNodes, By: "kill", identitySpec: identitySpec{ID: keep, Data: renew}}).apply(ctx, s)
	if !w.Mend || failure(err) != nil {
		return err
	}
	wiped := s.n.where(func(st state) bool {
		return st.standing == member && st.damaged && slices.Contains(s.rec.Nodes, st.Node)
	})
	return cmp.Or(each(wiped, func(nd *node) error {
		return failure(s.part("mend").run(func(p *step) error { return p.mend(ctx, nd) }))
	}), err)
}

var flipBitsKind = damageKind("flip-bits", "kill servers, invert random bits of their data, and start them again",
	func(d *plan.Draft, on onData) *flipBits {
		return &flipBits{onFiles{onData: on}, plan.Pick(d, 1, 8, 64)}
	})

type flipBits struct {
	onFiles
	Bits int `yaml:"bits"`
}

// mostBits keeps a step's record, which names every byte, of a readable length.
const mostBits = 1000

func (a *flipBits) Check(s *plan.Scope) error {
	if a.Bits < 0 || a.Bits > mostBits {
		return fmt.Errorf(`"bits" is 1 to %d`, mostBits)
	}
	return a.onFiles.Check(s)
}

func (a *flipBits) apply(ctx context.Context, s *step) error {
	text := "flip a bit in the data of "
	if a.Bits > 1 {
		text = fmt.Sprintf("flip %d bits in the data of ", a.Bits)
	}
	return a.inflict(ctx, s, text, cluster.Damage{Flip: max(1, a.Bits), Seed: s.rng.Uint64()})
}

func (o *onFiles) inflict(ctx context.Context, s *step, text string, damage cluster.Damage) error {
	nodes, err := o.withData(ctx, s)
	if err != nil {
		return err
	}
	s.beginDamage(text+list(nodes), nodes)
	return s.probeEach(func(nd *node) (string, error) {
		return o.whileDown(ctx, s, nd, func() (string, error) {
			damage := damage
			damage.Dir, damage.Pattern = nd.dataDir(), o.File
			wounds, err := nd.Inflict(ctx, damage)
			if err == nil && len(wounds) == 0 {
				err = skip("%s has no such file with anything in it", nd.slot)
			}
			var said []string
			for _, w := range wounds {
				if damage.Truncate > 0 {
					said = append(said, fmt.Sprintf("%s on %s now ends at byte %d", w.File, nd.slot, w.Offsets[0]))
				} else {
					said = append(said, fmt.Sprintf("%s on %s reads back changed at %v", w.File, nd.slot, w.Offsets))
				}
			}
			return strings.Join(said, "; "), err
		})
	})
}

var rollBackKind = damageKind("roll-back", "copy the data of servers, let them run on, and restart them on the copy",
	func(d *plan.Draft, on onData) *rollBack { return &rollBack{on, d.Length()} })

type rollBack struct {
	onData
	// By is how long the servers run on after the copy.
	By plan.Duration `yaml:"by"`
}

func (a *rollBack) apply(ctx context.Context, s *step) error {
	nodes, err := a.withData(ctx, s)
	if err != nil {
		return err
	}
	by := cmp.Or(a.By.Std(), 5*time.Second)
	s.beginDamage(fmt.Sprintf("roll the data of %s back by %v", list(nodes), by), nodes)
	return s.probeEach(func(nd *node) (string, error) {
		saved := path.Join(nd.dir, fmt.Sprint("copy-", s.id()))
		if err := nd.snapshot(ctx, s, saved); err != nil {
			return "", err
		}
		if err := sleepTask(by)(ctx, s, nd); err != nil {
			return "", err
		}
		return a.whileDown(ctx, s, nd, func() (string, error) {
			if err := nd.RemoveAll(ctx, nd.dataDir()); err != nil {
				return "", err
			}
			err := nd.copyDir(ctx, saved, nd.dataDir())
			return "the data of " + nd.slot + " was deleted, and the copy unpacked", errors.Join(err, nd.RemoveAll(ctx, saved))
		})
	})
}

// snapshot freezes the node for the copy, which is then what a disk snapshot would hold.
func (nd *node) snapshot(ctx context.Context, s *step, to string) error {
	err := s.whileFrozen(ctx, nd, func() error { return nd.copyDir(ctx, nd.dataDir(), to) })
	if errors.Is(err, fs.ErrNotExist) {
		return skip("%s has no data", nd.slot)
	}
	return err
}

func (nd *node) copyDir(ctx context.Context, from, to string) error {
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() { w.CloseWithError(nd.Archive(ctx, from, w)) }()
	return nd.Extract(ctx, to, r)
}

// withData resolves the targets, all of which must be members that have run.
func (o *onData) withData(ctx context.Context, s *step) ([]*node, error) {
	nodes, err := s.members(ctx, o.onNodes)
	for _, nd := range nodes {
		if st := nd.get(); st.Boot == 0 || st.wiped {
			return nil, skip("%s has no data", nd.slot)
		}
	}
	return nodes, err
}

func (s *step) beginDamage(text string, nodes []*node) {
	s.rec.OperatorError = "the data of " + list(nodes) + " was damaged"
	s.begin(text, nodes...)
}

// whileDown damages a node's data while its server is not running. A node that
// was down stays down.
func (o *onData) whileDown(ctx context.Context, s *step, nd *node, harm func() (string, error)) (shown string, err error) {
	var harmless error
	tasks := []task{func(context.Context, *step, *node) (err error) {
		// Another fault's heal must not start the server on half of the damage.
		nd.control.Lock()
		defer nd.control.Unlock()
		if nd.get().running() {
			harmless = skip("%s was started meanwhile", nd.slot)
			return nil
		}
		if shown, err = harm(); err == nil {
			nd.set(func(st *state) {
				st.damaged, st.permit = true, s.permitPanic("its data was damaged")
			})
		}
		// After a miss the node must still be started.
		harmless = err
		return failure(err)
	}}
	wasRunning := nd.get().running()
	if wasRunning {
		tasks = []task{killTask, tasks[0], startTask}
	}
	if err = cmp.Or(s.carryOut(ctx, nd, tasks...), harmless); err == nil && o.Mend && wasRunning {
		err = failure(s.part("mend").run(func(p *step) error { return p.mend(ctx, nd) }))
	}
	return shown, err
}
