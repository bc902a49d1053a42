package cluster

// Hosted is a Runtime that cannot make as many nodes as it likes, since each slot
// takes one of a fixed list of hosts. Plans are fitted to it before they run.
type Hosted interface {
	Runtime
	// Hosts names the hosts, in the order in which slots take them.
	Hosts() []string
	// Check says why Create would refuse a spec. It touches no host.
	Check(spec Spec) error
}
