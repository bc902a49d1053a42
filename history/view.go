package history

import "time"

// Identity is what a node is from now on. It is logged at each start, and when
// the system first tells the node's member ID.
type Identity struct {
	// Node is the slot, which never changes.
	Node string `json:"node"`
	// Kind tells a system's nodes apart: "server", "client".
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
	// Addr is an IP address without a port.
	Addr string `json:"addr"`
	// Boot counts the node's starts, from 1. The node runs until an Exit with that Boot.
	Boot int `json:"boot"`
	// Disk numbers the data directories of the run. A copy keeps its number.
	Disk    int    `json:"disk"`
	Version string `json:"version,omitempty"`
	// CloneOf is the node whose name, ID or data this one took while that node
	// remained a member. The system may refuse a clone, so it need not serve.
	CloneOf string `json:"clone_of,omitempty"`
}

// View is one node's own opinion of who the members are, in one layer. It was
// true at some moment between Began and the event's time.
type View struct {
	Observer string        `json:"observer"`
	Layer    string        `json:"layer"`
	Began    time.Duration `json:"began"`
	// Members may hold duplicates. It means nothing when Error is set: no answer
	// is not an empty list.
	Members []Member `json:"members,omitempty"`
	// Leader is the ID of the member that the observer follows, if the layer has
	// leaders. It is the name where members have no IDs. Term is 0 where the system
	// does not tell it.
	Leader string `json:"leader,omitempty"`
	Term   uint64 `json:"term,omitempty"`
	Error  string `json:"error,omitempty"`
	// Raw is the server's answer, kept only when the view differs from the
	// observer's last one in this layer.
	Raw string `json:"raw,omitempty"`
}

// Member is an entry in a view or in the roster. A layer leaves empty what it
// does not know, and empty fields are never compared.
type Member struct {
	ID     string `json:"id,omitempty"`
	Name   string `json:"name,omitempty"`
	Addr   string `json:"addr,omitempty"`
	Status Status `json:"status,omitempty"`
	Role   Role   `json:"role,omitempty"`
}

// Status is a member's state in an observer's eyes.
type Status string

// The statuses. A layer with no failure detector lists its members as Alive.
const (
	Alive   Status = "alive"
	Joining Status = "joining"
	Leaving Status = "leaving"
	Down    Status = "down"
	Left    Status = "left" // a tombstone
)

// Role says whether a member votes.
type Role string

// The roles.
const (
	Voter   Role = "voter"
	Learner Role = "learner"
)

// Serve is the result of one leader-routed request through a node.
type Serve struct {
	Node  string        `json:"node"`
	Began time.Duration `json:"began"`
	Error string        `json:"error,omitempty"`
	// OK is set whenever Error is not, so that a lost error is not taken for a
	// success. A history with no edition lacks it.
	OK bool `json:"ok,omitempty"`
}

// Replica is a digest of the data that one member holds. Digests of the same
// Point must be equal.
type Replica struct {
	Node string `json:"node"`
	// Point names the state that was digested, such as a revision.
	Point  string `json:"point,omitempty"`
	Digest string `json:"digest,omitempty"`
	Error  string `json:"error,omitempty"`
}
