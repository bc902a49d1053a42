// Package membership has the verbs that restart, add, move and remove members.
// Each chooses its nodes, and hands a list of tasks to package members.
package membership

// The words of --nemesis that select several of these verbs.
const (
	membershipGroup = "membership"
	identityGroup   = "identity"
)
