package history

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
}

// Func names what an operation does.
type Func string

// The functions of a register.
const (
	Read  Func = "read"
	Write Func = "write"
	CAS   Func = "cas"
)
