package systems

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
)

// Role says what the nodes of one kind do in the cluster.
type Role struct {
	_ struct{}
	// Kind is one of System.Kinds.
	Kind string
	// Groups names the groups in which the nodes vote. Each group has its own
	// members, quorum and leader. The first group of the first kind is the main
	// one: it holds the data, and "leader", "follower" and "majority" refer to it.
	Groups []string
	// TakesClients means that workloads connect to the nodes.
	TakesClients bool
	// Ports are those of System.Ports on which the nodes listen. The first carries
	// their elections. Nil means all.
	Ports []uint16
	// Image, if set, is the one that the nodes run in.
	Image *RoleImage
	// Programs names those of System.Programs that only this role needs, and only outside its Image.
	Programs []string
	// After lists what the founders of this kind wait for before they first start.
	After []Dependency
	// Restarts means that a supervisor starts a server again if it fails, and that
	// the server may rely on this until it first serves.
	Restarts bool
}

// RoleImage is the container of a role's nodes. It needs the docker runtime.
type RoleImage struct {
	_    struct{}
	Name string
	// Built, in place of Name, lists the names that an image may have which the user builds. It is never pulled.
	Built []string
	// Optional means that on another runtime the nodes run the role's Programs instead.
	Optional bool
	Hostname string
	// Volumes hold the nodes' data, beside those that the image declares.
	Volumes []cluster.Volume
}

// Dependency is a kind of node that must have started, and perhaps must serve.
type Dependency struct {
	_       struct{}
	Kind    string
	Serving bool
}

// Role returns the role of a kind of node. If Roles does not have it, the first
// kind votes, the others do not, and all take clients unless they are Clientless.
func (s System) Role(kind string) Role {
	role := Role{Kind: kind, TakesClients: !slices.Contains(s.Clientless, kind)}
	if i := slices.IndexFunc(s.Roles, func(r Role) bool { return r.Kind == kind }); i >= 0 {
		role = s.Roles[i]
	} else if slices.Index(s.Kinds, kind) == 0 {
		role.Groups = []string{kind}
	}
	if role.Ports == nil {
		role.Ports = s.Ports
	}
	return role
}

// Groups lists the groups that the roles name, the main one first.
func (s System) Groups() []history.Group {
	var groups []history.Group
	for _, kind := range s.Kinds {
		for _, name := range s.Role(kind).Groups {
			i := slices.IndexFunc(groups, func(g history.Group) bool { return g.Name == name })
			if i < 0 {
				i, groups = len(groups), append(groups, history.Group{Name: name})
			}
			groups[i].Kinds = append(groups[i].Kinds, kind)
		}
	}
	return groups
}

// CheckRoles returns an error if the roles do not fit the kinds.
func (s System) CheckRoles() error {
	for _, role := range s.Roles {
		if !slices.Contains(s.Kinds, role.Kind) {
			return fmt.Errorf("%s has a role for %q, which is none of its kinds of node", s.Name, role.Kind)
		}
	}
	if len(s.Kinds) == 0 || len(s.Role(s.Kinds[0]).Groups) == 0 {
		return fmt.Errorf("the first kind of node of %s must belong to a group", s.Name)
	}
	return nil
}
