package custom

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
)

// NamesOf implements systems.Named.
func (a *adapter) NamesOf(id history.Identity, number int) []string {
	if id.Kind == "" {
		return a.slotNames(id)
	}
	r := a.roleOf(id.Kind)
	if r.service == nil {
		return append(a.slotNames(id), fmt.Sprintf("%s-%d", r.Name, number), string(r.Name))
	}
	// The first name is the one that a reverse query gets, so it must be the node's alone.
	if r.Count == 1 && number == 1 {
		return slices.Concat(r.service.Names, a.slotNames(id), r.service.ContainerNames(number))
	}
	return slices.Concat(a.slotNames(id), r.service.Names, []string{fmt.Sprintf("%s-%d", r.service.Name, number)}, r.service.ContainerNames(number))
}

// slotNames leaves out a name that a service has, as one that is called n1 may.
func (a *adapter) slotNames(id history.Identity) []string {
	return slices.DeleteFunc(slices.Compact([]string{id.Node, id.Name}), func(name string) bool {
		return slices.ContainsFunc(a.Roles, func(r role) bool { return r.service != nil && slices.Contains(r.service.Names, name) })
	})
}

// host finds the name in "db1", "db1:7000", "rabbit@db1" or a URL.
var host = regexp.MustCompile(`^(?:\w+://)?(?:[^@/]*@)?([\w.-]+)(?::\d+)?(?:/.*)?$`)

func (c *conn) names() cluster.Names {
	if c.endpoint.Names == nil {
		return nil
	}
	return c.endpoint.Names()
}

// addressOf returns the address of the one node that a text names, or "".
func (c *conn) addressOf(text string) string {
	m := host.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	var only netip.Addr
	if addrs := c.names().Lookup(m[1]); len(addrs) == 1 {
		only = addrs[0]
	}
	if !only.IsValid() {
		return ""
	}
	return only.String()
}

// ownName turns a service's name for a node into the one that the history knows it by. Any other stays.
func (c *conn) ownName(text string) string {
	if name := c.nameAt(c.addressOf(text)); name != "" && !c.isOwnName(text) {
		return name
	}
	return text
}

// isOwnName reports whether sunder gave a node this name, and no service has it.
func (a *adapter) isOwnName(text string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, name := range a.names {
		if name == text {
			return len(a.slotNames(history.Identity{Node: text, Name: text})) > 0
		}
	}
	return false
}

// nodeCalled returns the name of the node that a driver calls by an address or any of its names.
func (c *conn) nodeCalled(text string) string {
	return cmp.Or(c.nameAt(ipAddress.FindString(text)), c.ownName(text))
}
