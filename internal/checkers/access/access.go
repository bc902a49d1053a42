// Package access checks that every member allows and denies the same requests.
//
// Each user is added once, with a role that lets it read and write its own key and no
// other, and may later lose that role. So the right answer to a request is known unless
// it overlaps one of those two changes, and each member is held to that answer.
package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property, and Workload that of the workload that it judges.
const (
	Property = "access"
	Workload = "users"
)

// Checker judges the users workload.
func Checker() checkers.Checker { return checkers.Func(check) }

// A user holds the changes to it that did not certainly fail.
type user struct{ added, revoked *ops.Op }

func check(_ context.Context, h *history.History) checkers.Report {
	findings := ops.Findings{Property: Property}
	all, err := ops.Of(h, Workload)
	if err != nil {
		return findings.Report("", err.Error())
	}
	var (
		users   = usersOf(all)
		closing = ops.ClosingOf(h)
		judged  = map[string]int{}
		nodes   = map[string]bool{}
	)
	for _, try := range all {
		if try.F != history.TryRead && try.F != history.TryWrite || !try.OK() {
			continue
		}
		want, cause := users[try.Key].answer(try)
		if want == "" || cause != nil && h.Header.Rules.AccessLags && !closing.Has(try.Call) {
			continue
		}
		judged[want]++
		nodes[try.Node] = true
		if try.Found != want {
			explain(&findings, try, cause)
		}
	}
	return findings.Report(
		fmt.Sprintf("%s rightly allowed and %d rightly denied, through %s",
			text.Plural(judged[history.Allowed], "request"), judged[history.Denied], text.List(slices.Sorted(maps.Keys(nodes)))),
		cmp.Or(ops.TooFew(judged[history.Allowed], "request", "had to be allowed"), ops.TooFew(judged[history.Denied], "request", "had to be denied")))
}

func usersOf(all []*ops.Op) map[string]user {
	users := map[string]user{}
	for _, op := range all {
		u := users[op.Key]
		switch {
		case op.Void():
		case op.F == history.AddUser:
			u.added = op
		case op.F == history.RevokeRole:
			u.revoked = cmp.Or(u.revoked, op)
		}
		users[op.Key] = u
	}
	return users
}

// answer returns what a request must find, or "" if it may find either. The cause is
// the change that decides it, and is nil for a key that was never the user's.
func (u user) answer(try *ops.Op) (want string, cause *ops.Op) {
	switch {
	case try.Value != try.Key:
		return history.Denied, nil
	case u.revoked != nil && u.revoked.Before(try):
		return history.Denied, u.revoked
	case u.added != nil && u.added.Before(try) && (u.revoked == nil || try.Before(u.revoked)):
		return history.Allowed, u.added
	}
	return "", nil
}

func explain(findings *ops.Findings, try, cause *ops.Op) {
	verb := "read"
	if try.F == history.TryWrite {
		verb = "write"
	}
	request := fmt.Sprintf("a %s of %s's key", verb, try.Value)
	did := fmt.Sprintf("%s %s user %s %s at %s, but ", try.Node, try.Found, try.Key, request, ops.Seconds(try.To))
	cited := try.Cite("%s: %s", request, try.Found)
	switch {
	case cause == nil:
		findings.Add("never-granted", did+"no role of that user allows it", cited)
	case cause.F == history.RevokeRole:
		findings.Add("allowed-after-revoke", did+"its role had been revoked by "+ops.Seconds(cause.To), cited, cause.Cite("revoke the role of %s", cause.Key))
	default:
		findings.Add("wrongly-denied", did+"it had had the role for that since "+ops.Seconds(cause.To), cited, cause.Cite("add %s with its role", cause.Key))
	}
}
