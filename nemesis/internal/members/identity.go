package members

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/systems"
)

// Source says where a node's name, ID, address or data comes from: it is new, or taken from a
// donor node. The zero Source keeps what the node has.
type Source struct {
	Renewed bool
	Donor   *nodes.Node
}

func (o Source) kept() bool { return o == Source{} }

// Identity is what a node will start as: an [IdentitySpec] with its donors resolved.
type Identity struct {
	Name, ID, Address, Data Source
	Version                 string
	// Kind and Role are those of a node that is new.
	Kind string
	Role history.Role
	// Set holds settings for this start alone.
	Set []systems.KeyValue
	// KeepsOldMember means that a node with a new ID starts although nobody has removed the member that it was.
	KeepsOldMember bool
}

// original returns the node that this one would be a clone of, if any.
func (id Identity) original() *nodes.Node {
	if id.ID.Donor == nil && id.Name.Donor != nil && id.Name.Donor.State().IsMember() {
		return id.Name.Donor
	}
	return id.ID.Donor
}

// Suffix ends a step's sentence: " with a new address, the data of n2".
func (id Identity) Suffix() string {
	var parts []string
	for i, o := range []Source{id.Name, id.ID, id.Address, id.Data} {
		noun := []string{"name", "ID", "address", "data"}[i]
		switch {
		case o.Donor != nil:
			parts = append(parts, fmt.Sprintf("the %s of %s", noun, o.Donor.Slot))
		case o.Renewed && noun == "data":
			parts = append(parts, "no data")
		case o.Renewed:
			parts = append(parts, "a new "+noun)
		}
	}
	if id.Version != "" {
		parts = append(parts, "version "+id.Version)
	}
	for _, s := range id.Set {
		parts = append(parts, s.Key+"="+s.Value)
	}
	if len(parts) == 0 {
		return ""
	}
	return " with " + strings.Join(parts, ", ")
}

// operatorError says which of the system's rules would be broken by giving the node this
// identity, or is empty.
func (id Identity) operatorError(nd *nodes.Node) string {
	st := nd.State()
	hasVoted := st.Boot > 0 && st.Voter()
	switch {
	case id.Data.Donor != nil:
		return fmt.Sprintf("%s was started on a copy of the data of %s", nd.Slot, id.Data.Donor.Slot)
	case id.ID.Donor != nil:
		return fmt.Sprintf("%s was started with the ID of %s", nd.Slot, id.ID.Donor.Slot)
	case id.original() != nil:
		return fmt.Sprintf("%s was started with the name of %s", nd.Slot, id.Name.Donor.Slot)
	case hasVoted && id.Data.Renewed && id.ID.kept():
		return fmt.Sprintf("the voter %s lost its data and came back under its old ID", nd.Slot)
	case hasVoted && id.Data.kept() && id.ID.Renewed:
		return fmt.Sprintf("the voter %s kept its data and came back under a new ID", nd.Slot)
	}
	return ""
}

// Tasks lists the small steps that give a stopped node the identity, and start it.
func (id Identity) Tasks(c *nodes.Cluster, nd *nodes.Node) []Task {
	st := nd.State()
	neverStarted := st.Boot == 0 && st.Founder
	isClone := id.original() != nil
	var tasks []Task
	add := func(needed bool, task Task) {
		if needed {
			tasks = append(tasks, task)
		}
	}
	add(!id.ID.kept(), keepDown)
	add(id.ID.Renewed && !id.KeepsOldMember, Vacate(nd))
	add(id.ID.Renewed && id.KeepsOldMember && isListed(st), Lose)
	add(id.ID.Donor != nil, retire)
	if donor := id.Address.Donor; donor != nil {
		add(donor.State().IsMember(), For(donor, Lose))
		// A system to which members are announced refuses two members with one address.
		add(c.Can[ability.Announce] && !isClone, For(donor, retire))
	}
	add(!id.Address.kept(), Move(id.Address.Donor))
	add(!id.Address.kept() && id.ID.kept(), readdress)
	add(!id.Data.kept(), Wipe)
	add(id.Data.Donor != nil, copyDataFrom(id.Data.Donor))
	add(true, id.set(id.operatorError(nd), neverStarted))
	if !isClone && !neverStarted && id.isNewMember(st) {
		return append(tasks, joinTasks()...)
	}
	add(!isClone && (st.Membership == nodes.Removed || st.Membership == nodes.Lost), prepareReturn)
	return append(tasks, Start)
}

func (id Identity) isNewMember(st nodes.State) bool {
	return st.Membership == nodes.Spare || id.ID.Renewed
}

// set returns the task that sets the identity under which the node will start.
func (id Identity) set(operatorError string, neverStarted bool) Task {
	return func(_ context.Context, s *steps.Step, nd *nodes.Node) error {
		st := nd.State()
		next := nodes.NewIdentity{
			Version: id.Version, Kind: id.Kind, Role: id.Role, Set: id.Set,
			NewMember: !neverStarted && id.isNewMember(st),
			IDFrom:    id.ID.Donor, CloneOf: id.original(), OperatorError: operatorError,
		}
		switch {
		case id.Name.Donor != nil:
			next.Name = id.Name.Donor.State().Name
		case id.Name.Renewed && st.Boot > 0:
			next.Name = fmt.Sprintf("%s-%d", nd.Slot, st.Boot+1)
		}
		nd.SetIdentity(s.ID(), next)
		return nil
	}
}

// fateOfOldMember ends the sentence of a step that gives members new IDs.
func (id Identity) fateOfOldMember(c *nodes.Cluster, chosen nodes.List) string {
	switch {
	case !id.ID.Renewed || len(chosen.Where(isListed)) == 0:
		return ""
	case id.KeepsOldMember:
		return ", without removing the old member"
	case c.Can[ability.Remove] && !c.System.Succeeds:
		return ", after removing the old member"
	}
	return ""
}

// StartAll begins a step that starts the nodes with the identity. On each it
// first runs the tasks given, which must stop a node that is running.
func (id Identity) StartAll(ctx context.Context, s *steps.Step, sentence string, chosen nodes.List, first ...Task) error {
	c := s.Cluster
	if id.ID.Renewed {
		if err := checkShared(s.Runner); err != nil {
			return err
		}
	}
	// Taking a member's address loses that member, so the others must have a quorum without it.
	if donor := id.Address.Donor; donor != nil {
		if err := checkQuorums(c, donor); err != nil {
			return err
		}
	}
	// The other members must agree to such a change while the nodes are down.
	if !id.ID.kept() || !id.Address.kept() && c.Can[ability.Readdress] {
		if err := ReserveAway(s, chosen.Where(func(st nodes.State) bool { return st.Boot > 0 })...); err != nil {
			return err
		}
	}
	for _, nd := range chosen {
		s.Record.OperatorError = cmp.Or(s.Record.OperatorError, id.operatorError(nd))
	}
	if id.Data.kept() {
		s.Record.OperatorError = cmp.Or(s.Record.OperatorError, returnError(c, chosen))
	}
	s.Begin(sentence+id.fateOfOldMember(c, chosen), chosen...)
	var turn sync.Mutex
	return s.Probed("the servers were started", steps.Each(chosen, func(nd *nodes.Node) error {
		if id.isNewMember(nd.State()) && joinsAlone(c, nd) {
			turn.Lock()
			defer turn.Unlock()
		}
		return CarryOut(ctx, s, nd, slices.Concat(first, id.Tasks(c, nd))...)
	}))
}
