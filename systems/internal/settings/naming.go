package settings

import (
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// Peers is the setting of a system that can find its peers by DNS.
var Peers = systems.Setting{Key: "peers", Doc: "how nodes are told of each other; names follow a node that moves", Choices: []string{"addresses", "names"}}

// Naming implements systems.Named for an adapter that embeds it.
type Naming struct{ byName bool }

// NamingOf reads the setting Peers.
func NamingOf(c systems.Config) Naming { return Naming{c.Own[Peers.Key] == "names"} }

// NamesOf gives each node its slot's name, which a member that is renamed keeps.
func (n Naming) NamesOf(id history.Identity, _ int) []string {
	if !n.byName {
		return nil
	}
	return []string{id.Node}
}

// Host returns what others are to call a node.
func (n Naming) Host(id history.Identity) string {
	if n.byName {
		return id.Node
	}
	return id.Addr
}
