package custom

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/reserved"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
)

// soleRole is that of every node in a file without roles.
const soleRole = "server"

// noGroup is the group of a role whose nodes have no quorum, such as proxies.
const noGroup = "none"

var validRole = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

func roleAt(i int) string { return fmt.Sprint("roles.", i) }

// place returns the path of one of the role's keys in the file.
func (r *role) place(key string) string {
	if r.at == "" {
		return key
	}
	return r.at + "." + key
}

func (d *description) role(name yamlfile.Word) *role {
	if i := slices.IndexFunc(d.Roles, func(r role) bool { return r.Name == name }); i >= 0 {
		return &d.Roles[i]
	}
	return nil
}

// roleOf takes a node's kind. A node that has none yet will be of the first.
func (d *description) roleOf(kind string) *role {
	return cmp.Or(d.role(yamlfile.Word(kind)), &d.Roles[0])
}

func (d *description) roleNames() (names []string) {
	for _, r := range d.Roles {
		names = append(names, string(r.Name))
	}
	return names
}

// fillInRoles gives a file without roles its one, so that the rest need not tell the two forms apart.
func (d *description) fillInRoles() error {
	switch {
	case d.project != nil:
	case len(d.Omit) > 0:
		return d.errorAt("omit", `"omit" is for the services of a Compose file`)
	case len(d.Roles) == 0:
		d.Roles = []role{{Name: soleRole, Count: cmp.Or(d.Nodes, 3), Processes: d.Processes}}
	case len(d.Processes) > 0:
		return d.errorAt("processes", `in a file with "roles", each role has its own "processes"`)
	case d.Nodes != 0:
		return d.errorAt("nodes", `in a file with "roles", each role has its own "count"`)
	default:
		for i := range d.Roles {
			r := &d.Roles[i]
			r.at, r.Count = roleAt(i), cmp.Or(r.Count, 3)
		}
	}
	for i := range d.Roles {
		r := &d.Roles[i]
		r.Clients = cmp.Or(r.Clients, new(i == 0))
		if r.Group == "" && r.service == nil {
			r.Group = r.Name
		}
		if r.Group == noGroup {
			r.Group = ""
		}
	}
	return nil
}

func (d *description) checkRoles() error {
	for i := range d.Roles {
		r := &d.Roles[i]
		switch name := string(r.Name); {
		case !validRole.MatchString(name):
			return d.errorAt(r.at, `the role needs a "name" of letters, digits and dashes`)
		case reserved.Target(name):
			return d.errorAt(r.place("name"), "%q is a target already, so no role can be called that", name)
		case d.role(r.Name) != r:
			return d.errorAt(r.at, "two roles are called %q", name)
		case r.Count < 0:
			return d.errorAt(cmp.Or(r.at, "nodes"), "a cluster has at least 1 node")
		case i == 0 && r.Group == "":
			return d.errorAt(r.place("group"), "the first role is the cluster under test, and so is in a group")
		case r.Serve == nil && d.Serve == nil && r.service == nil:
			return d.errorAt(r.place("serve"), `the system has no "serve": give a request that succeeds only when the node works`)
		case len(r.Volumes) > 0 && r.Image == "":
			return d.errorAt(r.place("volumes"), `"volumes" are directories of the role's "image": without one, use .DataDir`)
		case slices.ContainsFunc(r.Volumes, func(dir string) bool { return !path.IsAbs(dir) }):
			return d.errorAt(r.place("volumes"), "a volume's path begins with /")
		case d.waitsFor(r, r.Name, len(d.Roles)):
			return d.errorAt(r.place("after"), "%s would wait for itself", name)
		}
		if err := d.checkRoleNames(r.place("after"), r.After); err != nil {
			return err
		}
	}
	return nil
}

// waitsFor follows "after" for at most so many roles.
func (d *description) waitsFor(r *role, name yamlfile.Word, depth int) bool {
	waiting := []*role{r}
	for range depth {
		var next []*role
		for _, w := range waiting {
			for _, after := range w.After {
				if after == name {
					return true
				}
				if other := d.role(after); other != nil && !slices.Contains(next, other) {
					next = append(next, other)
				}
			}
		}
		waiting = next
	}
	return false
}

func (d *description) checkRoleNames(at string, names []yamlfile.Word) error {
	for _, name := range names {
		if err := nearest.Check("role", string(name), d.roleNames()...); err != nil {
			return d.source.ErrorAt(at, err)
		}
	}
	return nil
}

// describe returns the role as the harness knows it.
func (d *description) describe(r *role) systems.Role {
	described := systems.Role{Kind: string(r.Name), TakesClients: *r.Clients, Ports: r.PeerPorts}
	if r.Group != "" {
		described.Groups = []string{string(r.Group)}
	}
	for _, p := range r.Programs {
		described.Programs = append(described.Programs, p.Name)
	}
	for _, name := range r.After {
		described.After = append(described.After, systems.Dependency{Kind: string(name), Serving: true})
	}
	if r.Image != "" {
		described.Image = &systems.RoleImage{Name: byVersion(r.Image)(d.Version), Optional: len(r.Programs) > 0}
		for _, dir := range r.Volumes {
			described.Image.Volumes = append(described.Image.Volumes, cluster.VolumeAt(dir))
		}
	}
	if s := r.service; s != nil {
		described.Image, described.Restarts = &s.Image, s.Restarts
		for _, dependency := range s.After {
			dependency.Kind = string(roleName(dependency.Kind))
			described.After = append(described.After, dependency)
		}
	}
	return described
}

func words(list []yamlfile.Word) (plain []string) {
	for _, w := range list {
		plain = append(plain, string(w))
	}
	return plain
}
