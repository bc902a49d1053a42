package history

import (
	"slices"
	"time"
)

// Op is a client's request, logged when it is sent and again when it ends.
// The second event repeats the first and adds the result.
type Op struct {
	// ID pairs the two events.
	ID       int64   `json:"id"`
	Outcome  Outcome `json:"outcome"`
	Workload string  `json:"workload"`
	// Process is one sequential client. After an unknown outcome the client
	// takes a new number, because its request may still be in flight.
	Process int    `json:"process"`
	Node    string `json:"node"`
	F       Func   `json:"f"`
	Key     string `json:"key,omitempty"`
	// Value is what was written or read. Empty means that the key is absent.
	Value string `json:"value,omitempty"`
	// Old is what a compare-and-set expects.
	Old string `json:"old,omitempty"`
	// Refused marks a compare-and-set that ended OK without writing, because the
	// key held Found. It counts as a read of Found. A system that cannot say
	// what it found reports Fail.
	Refused bool   `json:"refused,omitempty"`
	Found   string `json:"found,omitempty"`
	Error   string `json:"error,omitempty"`
	// Unsupported marks a request that failed unsent, because the system has no such operation.
	Unsupported bool `json:"unsupported,omitempty"`
	// ReadOnly is the workload's word that the operation changes nothing, where F
	// does not tell. It may be set only at the end, if the answer decides that.
	ReadOnly bool `json:"read_only,omitempty"`
	// ServedBy is the node that the client says really served the operation, and Detail
	// anything else that it tells, such as a position in a log. No checker relies on either.
	ServedBy string `json:"served_by,omitempty"`
	Detail   string `json:"detail,omitempty"`

	// Elements is what a read of a set returned.
	Elements []int64 `json:"elements,omitempty"`

	// Revision is the store's own count of changes when it answered. It is that
	// of the operation itself, if the operation changed something.
	Revision int64 `json:"revision,omitempty"`
	// At is the revision to compact, to watch from, or to receive up to.
	At int64 `json:"at,omitempty"`
	// Parts are what a transaction, or a request to a store with revisions,
	// consists of. A Check among them that does not hold sets Refused and Found.
	Parts []Part `json:"parts,omitempty"`
	// Compacted marks a request that ended OK and did nothing, because a revision
	// that it named had been compacted.
	Compacted bool `json:"compacted,omitempty"`
	// Watch is the ID of the operation that opened the watch, and Edits is what
	// the watch has delivered since the last Receive. A Receive with a Revision that is
	// not Compacted tells of a progress notification, which came after those edits.
	Watch int64  `json:"watch,omitempty"`
	Edits []Edit `json:"edits,omitempty"`

	// Lease names a lease or session. It cannot expire within Term of being asked for.
	Lease string        `json:"lease,omitempty"`
	Term  time.Duration `json:"term,omitempty"`
}

// Part is a Read, Write, Delete or Check of one key. The parts of a request
// happen at once, and only a Check shares its key with another. In a transaction
// on lists a part is a Read or an Append, and the parts happen in order.
type Part struct {
	F   Func   `json:"f"`
	Key string `json:"key"`
	// Value is what was written or read, or what a Check expects. A list has a
	// space between its elements.
	Value string `json:"value,omitempty"`
	// At is the revision to read at. 0 means the latest.
	At int64 `json:"at,omitempty"`
	// Written is the revision at which the value that was read had been written.
	Written int64 `json:"written,omitempty"`
	// Deleted means that a Delete found its key.
	Deleted bool `json:"deleted,omitempty"`
}

// Edit is a change to one key. An empty Value means that it was deleted.
type Edit struct {
	Revision int64  `json:"revision"`
	Key      string `json:"key"`
	Value    string `json:"value,omitempty"`
}

// Writes reports whether the operation is one that changes data, and so shows,
// when it ends OK, that the cluster takes writes.
func (o *Op) Writes() bool {
	if o.ReadOnly || o.F == Read || o.Local() {
		return false
	}
	return len(o.Parts) == 0 || slices.ContainsFunc(o.Parts, func(p Part) bool { return p.F != Read && p.F != Check })
}

// Annotation words ServedBy and Detail, to follow a description of the operation. It may be empty.
func (o *Op) Annotation() (s string) {
	if o.ServedBy != "" && o.ServedBy != o.Node {
		s = ", served by " + o.ServedBy
	}
	if o.Detail != "" {
		s += " [" + o.Detail + "]"
	}
	return s
}

// Local reports whether a node answers the operation without the others, so that
// its success says nothing about the cluster.
func (o *Op) Local() bool {
	switch o.F {
	case Watch, Receive, Defragment, Register, SetHealth, Deregister, ReadAgent:
		return true
	}
	return false
}

// Func names what an operation does.
type Func string

// The functions of a register.
const (
	Read  Func = "read"
	Write Func = "write"
	CAS   Func = "cas"
)

// Insert adds an element to a set, which is read with Read.
const Insert Func = "add"

// Append adds an element at the end of a list, as a part of a Txn.
const Append Func = "append"

// The functions of a store with revisions, beside Read and Write.
const (
	Delete     Func = "delete"
	Check      Func = "check"
	Txn        Func = "txn"
	Compact    Func = "compact"
	Defragment Func = "defragment"
	Watch      Func = "watch"
	Receive    Func = "receive"
)

// The functions of a lock, beside a Write that the lock guards. An Acquire or a
// Write that the store turns down ends OK and is Refused.
const (
	OpenLease Func = "lease"
	Acquire   Func = "acquire"
	Release   Func = "release"
)

// The functions of a lease, beside OpenLease and a Read of its key. An Attach or a
// Renew that is told that the lease is gone ends OK and is Refused.
const (
	Attach Func = "attach"
	Renew  Func = "renew"
)

// The functions of access control. Key is the user. A TryRead or a TryWrite is of the key
// of the user in Value, and ends OK with Allowed or Denied in Found.
const (
	AddUser    Func = "add-user"
	RevokeRole Func = "revoke-role"
	TryRead    Func = "try-read"
	TryWrite   Func = "try-write"
)

// What a TryRead or a TryWrite can find.
const (
	Allowed = "allowed"
	Denied  = "denied"
)

// The functions of a service catalog. A read lists services in its Parts. That of an agent
// has the agent's name in Value, and in Term the longest time between two of its syncs.
const (
	Register    Func = "register"
	SetHealth   Func = "set-health"
	Deregister  Func = "deregister"
	ReadAgent   Func = "read-agent"
	ReadCatalog Func = "read-catalog"
)
