package plan

import (
	"slices"
	"strconv"
	"strings"
)

// Target names nodes: a slot ("n2"), a name bound by an earlier step, or a
// symbol with an optional count ("leader", "2 followers").
type Target = Word

// Targets is a list of targets. Its symbols never pick the same node twice.
type Targets []Target

// The symbols. A system's kinds of node ("server", "client") are symbols too.
const (
	Leader   = "leader"
	Follower = "follower"
	Learner  = "learner"
	Any      = "node"
	Minority = "minority"
	Majority = "majority"
	All      = "all"
	// Removed is a node that left the cluster and still has its data.
	Removed = "removed"
	// New is a spare slot, where a step allows one.
	New = "new"
)

var symbols = []string{Leader, Follower, Learner, Any, Minority, Majority, All, Removed}

// Split parses a target: "2 followers" gives 2 and "follower". The count is 0
// if it is not a positive number.
//
// Deprecated: It is exported for sunder's own packages.
func Split(t Target) (count int, word string) {
	number, rest, ok := strings.Cut(string(t), " ")
	if !ok {
		return 1, string(t)
	}
	count, err := strconv.Atoi(number)
	if err != nil || count < 1 {
		return 0, string(t)
	}
	return count, strings.TrimSuffix(rest, "s")
}

// AllOf begins the target that names every node of one kind, as in "all etcd".
const AllOf = All + " "

// leaderOf begins the target that names the leader of one layer, as in "leader of raft".
const leaderOf = Leader + " of "

// LayerLed returns the layer whose leader a target names, if it names one.
//
// Deprecated: It is exported for sunder's own packages.
func LayerLed(t Target) (layer string, ok bool) { return strings.CutPrefix(string(t), leaderOf) }

// SplitAmong is Split for a system with these kinds of node, of which one may end in "s".
//
// Deprecated: It is exported for sunder's own packages.
func SplitAmong(t Target, kinds []string) (count int, word string) {
	count, word = Split(t)
	if _, written, _ := strings.Cut(string(t), " "); count > 0 && slices.Contains(kinds, written) {
		word = written
	}
	return count, word
}
