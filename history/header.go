package history

import "time"

// Edition is that of the runs that this sunder makes. From edition 1, clients
// go on until they have recovered, the cluster is watched and read again after
// the final join, and the end record counts the events. A history with no
// edition is judged without that evidence.
const Edition = 1

// Header is the first line of the log.
type Header struct {
	Format   int       `json:"format"`
	Run      string    `json:"run"`
	Started  time.Time `json:"started"`
	Sunder   string    `json:"sunder"`
	System   string    `json:"system"`
	Runtime  string    `json:"runtime"`
	Scenario string    `json:"scenario,omitempty"`
	Seed     int64     `json:"seed"`
	Servers  []Server  `json:"servers"`
	// Secure means that the cluster had TLS and access control.
	Secure bool           `json:"secure,omitempty"`
	Config *Configuration `json:"config,omitempty"`
	// Nodes lists every slot, spares included.
	Nodes     []string `json:"nodes"`
	Workloads []string `json:"workloads"`
	// Edition says which evidence the run set out to gather; see the constant.
	Edition int `json:"edition,omitempty"`
	// Operations lists, for each workload, the kinds of request that must succeed after the heal.
	Operations map[string][]Func `json:"operations,omitempty"`
	// Clientless are the kinds of node to which no client connects.
	Clientless []string `json:"clientless,omitempty"`
	Rules      Rules    `json:"rules"`
	// Strict means that every step of the plan must take effect for a pass to count.
	Strict bool `json:"strict,omitempty"`
	// Require lists patterns that some Match must carry for a pass to count.
	Require []string `json:"require,omitempty"`
	// MaxOutage, if set, is the longest that writes may fail while a quorum is up and connected.
	MaxOutage time.Duration `json:"max_outage,omitempty"`
	// Limits are sentences on what the run could not do or check.
	Limits []string `json:"limits,omitempty"`
	// NoSpare means that the runtime had no slot left for the final join.
	NoSpare bool `json:"no_spare,omitempty"`
}

// RoleSource is the Source of a Server that stands for the image of the role Name.
const RoleSource = "role"

// Server says which program ran.
type Server struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Source is "module", "binary", "command", "image" or RoleSource, and Origin names which one.
	Source string `json:"source"`
	Origin string `json:"origin,omitempty"`
	Digest string `json:"digest"`
}

// Rules is what a system promises about membership, as data, so that checkers
// need no knowledge of any system.
type Rules struct {
	// Deadline is how long after the heal the eventual properties may be broken.
	Deadline time.Duration `json:"deadline"`
	// Window is how long they must then keep holding.
	Window time.Duration `json:"window"`
	// Poll is the pause between two rounds of views from one node.
	Poll time.Duration `json:"poll"`
	// Patience is the shortest stall that can upset the system's failure detector.
	Patience time.Duration `json:"patience"`
	Layers   []Layer       `json:"layers"`
	// Groups is set where there are several. The first is the main one, whose
	// members are those with a Role. A write needs a quorum of each.
	Groups []Group `json:"groups,omitempty"`
	// EvictsUnreachable means that the system itself removes or demotes members
	// that it cannot reach, and takes them back when they return.
	EvictsUnreachable bool `json:"evicts_unreachable,omitempty"`
	// ServingAdmits means that only an admitted member can serve a request, so a
	// clone that serves has been admitted even if no view lists its address.
	ServingAdmits bool `json:"serving_admits,omitempty"`
	// LeaderWrites means that only the leader takes writes, and that the other
	// nodes refuse them rather than pass them on.
	LeaderWrites bool `json:"leader_writes,omitempty"`
	// CompactsItself means that the store discards old revisions without being asked.
	CompactsItself bool `json:"compacts_itself,omitempty"`
	// AccessLags means that a member may go by a user's old roles for a while, so that only a settled cluster must agree.
	AccessLags bool `json:"access_lags,omitempty"`
	// Consistency is the isolation level that transactions are held to, such as
	// "snapshot-isolation". Empty means "strict-serializable".
	Consistency string `json:"consistency,omitempty"`
	// Noun is the system's own word for a member, such as "machine". With it a
	// finding speaks of a "machine ID", which tells an operator where to look.
	Noun string `json:"noun,omitempty"`
}

// Layer is one source of opinions about membership: gossip, Raft, a ring.
type Layer struct {
	Name string `json:"name"`
	// Kinds are the kinds of node that the layer lists; empty means all.
	Kinds []string `json:"kinds,omitempty"`
	// Observers are the kinds of node that have a view of it; empty means all.
	Observers []string `json:"observers,omitempty"`
	// Replicas, if not 0, means that the system itself chooses so many of those nodes to be in the layer.
	Replicas int `json:"replicas,omitempty"`
	// KeepsDead means that a member listed as down is only a tombstone here,
	// as in gossip. Elsewhere, as in a ring, it is still a member.
	KeepsDead bool `json:"keeps_dead,omitempty"`
	// HasLeader means that each view of a settled cluster names a leader. Without
	// it, a layer is held to that only once a view has named one.
	HasLeader bool `json:"has_leader,omitempty"`
}

// Group is a set of nodes with its own quorum and leader.
type Group struct {
	Name string `json:"name"`
	// Kinds are the kinds of node that vote in it.
	Kinds []string `json:"kinds"`
}
