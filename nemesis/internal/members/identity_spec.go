package members

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// The values that a field of an [IdentitySpec] can have, apart from the name of a donor node.
const (
	Keep  plan.Word = "keep"
	Renew plan.Word = "renew"
)

// IdentitySpec is how a plan says what a starting node is made of. Each of its name,
// ID, address and data is kept (the default), renewed, or taken from the node named.
// The ID follows the data unless it is given.
type IdentitySpec struct {
	Name    plan.Word `yaml:"name"`
	ID      plan.Word `yaml:"member-id"`
	Address plan.Word `yaml:"address"`
	Data    plan.Word `yaml:"data"`
	Version Version   `yaml:"version" empty:"no"`
	// OldMember says what becomes of the member that a node with a new ID was: "remove", the
	// default, or "keep".
	OldMember plan.Word `yaml:"old-member"`
	// Set holds settings for this start alone.
	Set plan.Settings `yaml:"set"`
}

// ChangesIdentity reports whether the spec says more than which settings the node starts with.
func (m *IdentitySpec) ChangesIdentity() bool {
	return m.Name+m.ID+m.Address+m.Data+m.OldMember != "" || m.Version != ""
}

func namesDonor(w plan.Word) bool { return w != "" && w != Keep && w != Renew }

// CheckIdentity validates the spec for nodes that have run before, or for fresh ones.
func (m *IdentitySpec) CheckIdentity(s *plan.Scope, fresh bool) error {
	for _, w := range []plan.Word{m.Name, m.ID, m.Address, m.Data} {
		if namesDonor(w) {
			if err := s.One(w); err != nil {
				return err
			}
		}
	}
	if m.ChangesIdentity() {
		s.ChangeMembers()
	}
	return cmp.Or(m.checkID(s, fresh), m.Version.Check(s), m.checkOldMember(s, fresh), m.checkSet(s))
}

func (m *IdentitySpec) checkOldMember(s *plan.Scope, fresh bool) error {
	if m.OldMember != "" && (fresh || cmp.Or(m.ID, m.Data) != Renew) {
		return errors.New(`"old-member" is for a member that comes back under a new ID, as with "data: renew"`)
	}
	if m.OldMember == Keep {
		return s.Need(ability.KeepOldMember)
	}
	return plan.Optional("choice", m.OldMember, "remove", string(Keep))
}

func (m *IdentitySpec) checkSet(s *plan.Scope) error {
	for _, setting := range m.settings() {
		if err := s.Need(ability.Adjust); err != nil {
			return err
		}
		if err := s.CheckSetting(setting.Key, setting.Value); err != nil {
			return err
		}
	}
	return nil
}

func (m *IdentitySpec) settings() (set []systems.KeyValue) {
	for _, key := range slices.Sorted(maps.Keys(m.Set)) {
		set = append(set, systems.KeyValue{Key: key, Value: m.Set[key]})
	}
	return set
}

// checkID refuses an ID that the system would not take.
func (m *IdentitySpec) checkID(s *plan.Scope, fresh bool) error {
	data := cmp.Or(m.Data, Keep)
	empty := data == Renew || fresh && !namesDonor(data)
	// A node that comes back empty at its own address is a wipe. The other members take it for
	// the old one, even if it has drawn a new ID. At another address they would not.
	movesID := m.ID == Keep && !fresh && cmp.Or(m.Address, Keep) != Keep
	switch {
	case empty && (namesDonor(m.ID) || movesID):
		return s.Need(ability.AssumeID)
	case !empty && cmp.Or(m.ID, data) != data:
		return s.Need(ability.ChooseID)
	}
	return nil
}

// ResolveIdentity finds the donors for the nodes that will start.
func (m *IdentitySpec) ResolveIdentity(ctx context.Context, s *steps.Step, starting nodes.List) (Identity, error) {
	id := Identity{Version: string(m.Version), Set: m.settings(), KeepsOldMember: m.OldMember == Keep}
	donors := map[plan.Word]*nodes.Node{}
	words := []plan.Word{m.Name, cmp.Or(m.ID, m.Data), m.Address, m.Data}
	for i, into := range []*Source{&id.Name, &id.ID, &id.Address, &id.Data} {
		w := words[i]
		if namesDonor(w) && donors[w] == nil {
			donor, err := s.ResolveOne(ctx, w, starting...)
			if err != nil {
				return id, err
			}
			if slices.Contains(starting, donor) {
				return id, steps.Skip("%s cannot take from itself", donor.Slot)
			}
			donors[w] = donor
		}
		*into = Source{Renewed: w == Renew, Donor: donors[w]}
	}
	switch donor := id.Address.Donor; {
	case donor != nil && len(starting) > 1:
		return id, steps.Skip("only one node can take the address of %s", donor.Slot)
	case donor != nil && donor.State().Running():
		return id, steps.Skip("%s is running, so its address is not free", donor.Slot)
	case id.ID.Donor != nil && id.ID.Donor.State().ID == "":
		return id, steps.Skip("%s has no ID yet", id.ID.Donor.Slot)
	}
	return id, nil
}
