package plan

import (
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
