package workloads

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/access"
)

// Gatekeeper is a connection that serves the users workload. Each user owns one
// key. A request that is denied is an answer, and not an error.
type Gatekeeper interface {
	// AddUser makes a user with a role that lets it read and write its own key, and no other.
	AddUser(ctx context.Context, user string) error
	// RevokeRole takes that role away. It succeeds if the user is gone.
	RevokeRole(ctx context.Context, user string) error
	// ReadAs and WriteAs send one request with the user's credentials, for the owner's key.
	ReadAs(ctx context.Context, user, owner string) (allowed bool, err error)
	WriteAs(ctx context.Context, user, owner string) (allowed bool, err error)
}

const (
	// usersInPlay is how many of the latest users send requests, and usersWithRole how many should have their role.
	usersInPlay, usersWithRole = 6, 2
	// turnsPerRevoke is large, since each change has a member rebuild its cache of
	// permissions, which would hide that the cache was wrong.
	turnsPerRevoke = 200
	// quietTurns is for how long a new client only tries, for the same reason: one may have come to test a new member.
	quietTurns = 20
)

func usersWorkload() Workload {
	return Workload{
		Name:       access.Workload,
		Doc:        "adds users and revokes their roles, and tries what each member lets them do; needs --secure",
		Properties: []string{access.Property},
		Operations: []history.Func{history.TryRead, history.TryWrite},
		Fits:       fits[Gatekeeper],
		New:        func() Generator { return &users{} },
		Checker:    func(linearizability.Budget) checkers.Checker { return access.Checker() },
	}
}

// users is what the clients share. Its lists have the oldest user first.
type users struct {
	mu               sync.Mutex
	inPlay, withRole []string
	added, revoked   int
}

func (g *users) Client(rng *rand.Rand) func(context.Context, *Session) {
	turns := 0
	return func(ctx context.Context, s *Session) {
		turns++
		op := sendAsUser(ctx, s, g.draw(rng, turns > quietTurns))
		g.mu.Lock()
		defer g.mu.Unlock()
		switch {
		case op.Outcome != history.OK:
		case op.F == history.AddUser:
			g.inPlay, g.withRole = latest(append(g.inPlay, op.Key), usersInPlay), latest(append(g.withRole, op.Key), usersInPlay)
		// A restore may have taken the user away, and another must then be added.
		case op.Found == history.Denied && op.Key == op.Value:
			g.withRole = slices.DeleteFunc(g.withRole, func(user string) bool { return user == op.Key })
		}
	}
}

func latest(list []string, n int) []string { return list[max(0, len(list)-n):] }

func (g *users) draw(rng *rand.Rand, mayChange bool) history.Op {
	g.mu.Lock()
	defer g.mu.Unlock()
	enough := len(g.withRole) >= usersWithRole
	switch {
	case len(g.inPlay) == 0 || mayChange && !enough && rng.IntN(4) == 0:
		g.added++
		return history.Op{F: history.AddUser, Key: "u" + strconv.Itoa(g.added)}
	// The first revoke comes at once, so that even a short run has one.
	case enough && (g.revoked == 0 || mayChange && rng.IntN(turnsPerRevoke) == 0):
		user := g.withRole[0]
		g.withRole = g.withRole[1:]
		g.revoked++
		return history.Op{F: history.RevokeRole, Key: user}
	}
	user := g.inPlay[rng.IntN(len(g.inPlay))]
	try := history.Op{F: []history.Func{history.TryRead, history.TryWrite}[rng.IntN(2)], Key: user, Value: user}
	if rng.IntN(4) == 0 {
		try.Value = g.inPlay[rng.IntN(len(g.inPlay))]
	}
	return try
}

// Final has each user try its own key and another's.
func (g *users) Final(ctx context.Context, s *Session) {
	g.mu.Lock()
	inPlay := slices.Clone(g.inPlay)
	g.mu.Unlock()
	for i, user := range inPlay {
		for _, owner := range []string{user, inPlay[(i+1)%len(inPlay)]} {
			for _, f := range []history.Func{history.TryRead, history.TryWrite} {
				if !s.insist(ctx, func() history.Op { return sendAsUser(ctx, s, history.Op{F: f, Key: user, Value: owner}) }) {
					return
				}
			}
		}
	}
}

func sendAsUser(ctx context.Context, s *Session, op history.Op) history.Op {
	conn := s.Conn.(Gatekeeper)
	op.ReadOnly = op.F == history.TryRead
	return s.Do(ctx, op, func(ctx context.Context, op *history.Op) error {
		try := conn.ReadAs
		switch op.F {
		case history.AddUser:
			return conn.AddUser(ctx, op.Key)
		case history.RevokeRole:
			return conn.RevokeRole(ctx, op.Key)
		case history.TryWrite:
			try = conn.WriteAs
		}
		allowed, err := try(ctx, op.Key, op.Value)
		op.Found = history.Allowed
		if !allowed {
			op.Found, op.ReadOnly = history.Denied, true
		}
		return err
	})
}
