package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const (
	keep  plan.Word = "keep"
	renew plan.Word = "renew"
)

// identitySpec says what a starting node is made of. Each of its name, ID, address
// and data is kept (the default), renewed, or taken from the node named. The ID
// follows the data unless it is given.
type identitySpec struct {
	Name    plan.Word `yaml:"name"`
	ID      plan.Word `yaml:"member-id"`
	Address plan.Word `yaml:"address"`
	Data    plan.Word `yaml:"data"`
	Version string    `yaml:"version" empty:"no"`
}

func taken(w plan.Word) bool { return w != "" && w != keep && w != renew }

// check validates the identitySpec of nodes that have run before, or of new ones.
func (m *identitySpec) check(s *plan.Scope, fresh bool) error {
	for _, w := range []plan.Word{m.Name, m.ID, m.Address, m.Data} {
		if taken(w) {
			if err := s.One(w); err != nil {
				return err
			}
		}
	}
	// With no data to read its ID from, a node of any system can claim any.
	empty := m.Data == renew || fresh && !taken(m.Data)
	if data := cmp.Or(m.Data, keep); !empty && cmp.Or(m.ID, data) != data {
		if err := s.Need(choosingIDs); err != nil {
			return err
		}
	}
	return s.UseVersion(&m.Version)
}

// source is where one part of a node comes from.
type source struct {
	renewed bool
	donor   *node
}

func (o source) kept() bool { return o == source{} }

// recipe is an identitySpec with its donors resolved.
type recipe struct {
	name, id, address, data source
	version                 string
	// kind and role are those of a node that is new.
	kind string
	role history.Role
}

func (m *identitySpec) resolve(ctx context.Context, s *step, nodes []*node) (recipe, error) {
	r := recipe{version: m.Version}
	donors := map[plan.Word]*node{}
	words := []plan.Word{m.Name, cmp.Or(m.ID, m.Data), m.Address, m.Data}
	for i, into := range []*source{&r.name, &r.id, &r.address, &r.data} {
		w := words[i]
		if taken(w) && donors[w] == nil {
			donor, err := s.resolveOne(ctx, w, nodes...)
			if err != nil {
				return r, err
			}
			if len(without(nodes, donor)) < len(nodes) {
				return r, skip("%s cannot take from itself", donor.slot)
			}
			donors[w] = donor
		}
		*into = source{renewed: w == renew, donor: donors[w]}
	}
	switch donor := r.address.donor; {
	case donor != nil && len(nodes) > 1:
		return r, skip("only one node can take the address of %s", donor.slot)
	case donor != nil && donor.get().running():
		return r, skip("%s is running, so its address is not free", donor.slot)
	case r.id.donor != nil && r.id.donor.get().ID == "":
		return r, skip("%s has no ID yet", r.id.donor.slot)
	}
	return r, nil
}

// original returns the node that this one would be a clone of, if any.
func (r recipe) original() *node {
	if r.id.donor == nil && r.name.donor != nil && r.name.donor.get().standing == member {
		return r.name.donor
	}
	return r.id.donor
}

// suffix ends a step's sentence: ", with a new address and the data of n2".
func (r recipe) suffix() string {
	var parts []string
	for i, o := range []source{r.name, r.id, r.address, r.data} {
		noun := []string{"name", "ID", "address", "data"}[i]
		switch {
		case o.donor != nil:
			parts = append(parts, fmt.Sprintf("the %s of %s", noun, o.donor.slot))
		case o.renewed && noun == "data":
			parts = append(parts, "no data")
		case o.renewed:
			parts = append(parts, "a new "+noun)
		}
	}
	if r.version != "" {
		parts = append(parts, "version "+r.version)
	}
	if len(parts) == 0 {
		return ""
	}
	return " with " + strings.Join(parts, ", ")
}

// operatorError says which rule the recipe breaks on this node, if any.
func (r recipe) operatorError(nd *node) string {
	st := nd.get()
	used := st.Boot > 0 && st.voter()
	switch {
	case r.data.donor != nil:
		return fmt.Sprintf("%s was started on a copy of the data of %s", nd.slot, r.data.donor.slot)
	case r.id.donor != nil:
		return fmt.Sprintf("%s was started with the ID of %s", nd.slot, r.id.donor.slot)
	case r.original() != nil:
		return fmt.Sprintf("%s was started with the name of %s", nd.slot, r.name.donor.slot)
	case used && r.data.renewed && r.id.kept():
		return fmt.Sprintf("the voter %s lost its data and came back under its old ID", nd.slot)
	case used && r.data.kept() && r.id.renewed:
		return fmt.Sprintf("the voter %s kept its data and came back under a new ID", nd.slot)
	}
	return ""
}

// tasks lists the small steps that turn a stopped node into what the recipe
// says, and start it.
func (r recipe) tasks(n *Nemesis, nd *node) []task {
	st := nd.get()
	neverStarted := st.Boot == 0 && st.founder
	joins := r.original() == nil && !neverStarted && (st.standing == spare || r.id.renewed)
	var tasks []task
	add := func(needed bool, t task) {
		if needed {
			tasks = append(tasks, t)
		}
	}
	add(r.id.renewed, vacateTask(nd))
	add(r.id.donor != nil, retireTask)
	if donor := r.address.donor; donor != nil && donor.get().standing == member {
		add(true, forTask(donor, loseTask))
	}
	// A system that is told of its members refuses two on one address.
	add(r.address.donor != nil && n.can[announcing] && r.original() == nil, forTask(r.address.donor, retireTask))
	add(!r.address.kept(), moveTask(r.address.donor))
	add(!r.address.kept() && r.id.kept(), readdressTask)
	add(!r.data.kept(), wipeTask)
	add(r.data.donor != nil, copyTask(r.data.donor))
	add(true, r.assume(n, r.operatorError(nd), neverStarted))
	if joins {
		return append(tasks, joinTasks()...)
	}
	add(r.original() == nil && (st.standing == removed || st.standing == lost), returnTask)
	return append(tasks, startTask)
}

// assume sets the identity under which the node will start.
func (r recipe) assume(n *Nemesis, operatorError string, neverStarted bool) task {
	return func(_ context.Context, s *step, nd *node) error {
		st, newID := nd.get(), n.newID()
		fresh := st.standing == spare
		switch {
		case r.name.donor != nil:
			st.Name = r.name.donor.get().Name
		case r.name.renewed && st.Boot > 0:
			st.Name = fmt.Sprintf("%s-%d", nd.slot, st.Boot+1)
		}
		if fresh {
			st.Kind = cmp.Or(r.kind, n.cfg.System.Kinds[0])
			st.role = cmp.Or(r.role, n.roleOf(st.Kind))
		}
		if r.id.donor != nil {
			donor := r.id.donor.get()
			st.ID, st.Kind, st.role = donor.ID, donor.Kind, donor.role
		} else if !neverStarted && (fresh || r.id.renewed) {
			st.ID, st.enrolled, st.standing = newID, history.Member{}, spare
			st.CloneOf, st.permit, st.damaged = "", permit{}, false
		}
		excuse := s.permitPanic(operatorError)
		if operatorError != "" {
			st.permit, st.damaged = excuse, true
		}
		if original := r.original(); original != nil {
			st.standing, st.CloneOf, st.damaged = clone, original.slot, false
			original.set(func(o *state) { o.permit = excuse })
		}
		st.Version = cmp.Or(r.version, st.Version)
		nd.set(func(now *state) {
			now.Identity, now.role, now.standing = st.Identity, st.role, st.standing
			now.enrolled, now.permit, now.damaged = st.enrolled, st.permit, st.damaged
		})
		return nil
	}
}

// returnTask prepares the return of a node that was removed or given up.
func returnTask(ctx context.Context, s *step, nd *node) error {
	switch {
	case nd.get().standing == lost:
		nd.set(func(st *state) { st.standing, st.enrolled = member, history.Member{} })
	case s.n.cfg.System.RemovedMayReturn:
		nd.set(func(st *state) { st.permit = permit{} })
		return doubtTask("let %s, which was removed, join again", member)(ctx, s, nd)
	}
	return nil
}

// remake begins a step that stops the nodes, if before does that, and starts
// them as the recipe says.
func (s *step) remake(ctx context.Context, text string, nodes []*node, r recipe, before ...task) error {
	// The member whose address is taken is lost.
	if donor := r.address.donor; donor != nil {
		if err := s.n.dispensable(donor); err != nil {
			return err
		}
	}
	if !r.id.kept() || !r.address.kept() && s.n.can[readdressing] {
		started := slices.DeleteFunc(slices.Clone(nodes), func(nd *node) bool { return nd.get().Boot == 0 })
		if err := s.n.takeAway(started...); err != nil {
			return err
		}
	}
	for _, nd := range nodes {
		s.rec.OperatorError = cmp.Or(s.rec.OperatorError, r.operatorError(nd))
	}
	s.begin(text, nodes...)
	var turn sync.Mutex
	return s.probed("the servers were started", each(nodes, func(nd *node) error {
		if (nd.get().standing == spare || r.id.renewed) && s.n.addsInTurn(nd) {
			turn.Lock()
			defer turn.Unlock()
		}
		return s.carryOut(ctx, nd, append(before[:len(before):len(before)], r.tasks(s.n, nd)...)...)
	}))
}
