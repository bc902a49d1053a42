package history

// Step is something that the nemesis or the harness did to the cluster, logged
// when it begins and again when it ends. A skipped step may have no beginning.
type Step struct {
	// ID pairs the two events, and counts from 1.
	ID      int     `json:"id"`
	Outcome Outcome `json:"outcome"`
	// Parent is the step that this one is a part of: "replace" is made of
	// "kill", "remove", "announce" and "start".
	Parent int `json:"parent,omitempty"`
	// Plan is the position of the plan's step, from 1; 0 for the harness's own.
	Plan int    `json:"plan,omitempty"`
	Verb string `json:"verb"`
	// Effect is absent from older histories: read it through Does.
	Effect Effect `json:"effect,omitempty"`
	// Text says what was done: "cut n1 from n2 and n3".
	Text string `json:"text"`
	// Nodes are the resolved targets.
	Nodes []string `json:"nodes,omitempty"`
	Links []Link   `json:"links,omitempty"`
	// Process, if set, is the only process of those nodes that the fault is aimed at.
	Process string `json:"process,omitempty"`
	// Point is the full name of the function or the line at which the step stops its nodes.
	Point string `json:"point,omitempty"`
	// Fault marks a step that breaks something. If Lasts is set too, its effect
	// remains until a later step Undoes it.
	Fault  bool `json:"fault,omitempty"`
	Lasts  bool `json:"lasts,omitempty"`
	Undoes int  `json:"undoes,omitempty"`
	// Required marks a step that must end OK for a pass to count, even where
	// the header is not Strict.
	Required bool `json:"required,omitempty"`
	// MustSucceed marks a step whose failure is a finding.
	MustSucceed bool `json:"must_succeed,omitempty"`
	// Probe says how the step's effect was confirmed.
	Probe string `json:"probe,omitempty"`
	// Packets is set on the heal of a link fault.
	Packets *Packets `json:"packets,omitempty"`
	// Change is the step's claim on the roster.
	Change *Change `json:"change,omitempty"`
	// Rewind and Resumed are on the two parts of a recovery between which writes may be lost.
	Rewind  *Rewind  `json:"rewind,omitempty"`
	Resumed *Resumed `json:"resumed,omitempty"`
	// OperatorError says which of the system's rules the step breaks.
	OperatorError string `json:"operator_error,omitempty"`
	Error         string `json:"error,omitempty"`
}

// VerbCanJoin is the verb of the step whose effect is FinalJoin.
const VerbCanJoin = "can-join"

// VerbResume is the verb of the step whose effect is ChangeResumed.
const VerbResume = "resume"

// Link is the traffic from one node to another.
type Link struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Packets counts what a fault did to the traffic on its links.
type Packets struct {
	Seen int64 `json:"seen"`
	// Held, Dropped and Duplicated count those that the fault was meant to treat so.
	Held       int64 `json:"held"`
	Dropped    int64 `json:"dropped"`
	Duplicated int64 `json:"duplicated"`
	// Overflowed counts those that were lost because a node could not keep up.
	Overflowed int64 `json:"overflowed"`
}

// Clients stands for the workload's clients at either end of a Link.
const Clients = "clients"

// Change is a claim on the roster. It is in doubt from the step's beginning,
// holds if the step ends OK, is void if it fails, and stays in doubt otherwise.
// Member.ID may be known only when the step ends.
type Change struct {
	Action Action `json:"action"`
	// Node is the slot that holds the member.
	Node string `json:"node"`
	// Kind is the kind of node, for Add.
	Kind   string `json:"kind,omitempty"`
	Member Member `json:"member"`
}

// Action is what a Change does to the roster.
type Action string

// The actions.
const (
	// Add makes the member present. A member added without an ID gets the ID of
	// the next Identity that has one, on its Node and under its name.
	Add Action = "add"
	// Remove makes the member absent.
	Remove Action = "remove"
	// Update sets the member's name, address or role, where they are not empty.
	Update Action = "update"
	// Doubt lets the member be present or absent: it was lost and never removed,
	// or it came back to a system that may take a removed member in again.
	Doubt Action = "doubt"
)
