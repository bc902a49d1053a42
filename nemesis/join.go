package nemesis

import (
	"cmp"
	"context"
	"errors"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// mostExtraVoters bounds how far a generated plan grows a cluster.
const mostExtraVoters = 2

var joinKind = plan.Kind{
	Verb:     "join",
	Doc:      "add new members, one or several, as voters or learners",
	New:      func() plan.Args { return &join{} },
	Changes:  true,
	Groups:   []string{membershipGroup},
	Generate: generateJoin,
}

type join struct {
	Count int       `yaml:"count" short:"true"`
	Role  plan.Word `yaml:"role"`
	Kind  plan.Word `yaml:"kind"`
	// Address names a stopped node whose address the newcomer takes.
	Address plan.Target `yaml:"address"`
	Version string      `yaml:"version" empty:"no"`
}

func generateJoin(d *plan.Draft) []plan.Step {
	room := min(d.Room, d.Founders+mostExtraVoters-d.Voters)
	if room <= 0 {
		return nil
	}
	if len(d.Kinds) > 1 && d.Rand.IntN(4) == 0 {
		d.Room--
		return []plan.Step{{Args: &join{Kind: plan.Word(plan.Pick(d, d.Kinds[1:]...))}}}
	}
	if d.Can(learning) && d.Rand.IntN(2) == 0 {
		d.Room, d.Voters = d.Room-1, d.Voters+1
		name := d.Name("learner")
		steps := []plan.Step{{Args: &join{Role: plan.Learner}, As: name}}
		// A learner is a member like any other, and meets the same events.
		between := plan.Pick(d, plan.Step{},
			plan.Step{Verb: "update-address", Args: &updateAddress{onNodes{plan.Targets{name}}}},
			plan.Step{Verb: "restart", Args: &restart{onNodes: onNodes{plan.Targets{name}}}})
		if between.Args != nil {
			steps = append(steps, between)
		}
		return append(steps, plan.Step{Verb: "promote", Args: &promote{onNodes{plan.Targets{name}}}, When: &plan.Trigger{Views: plan.Settled}})
	}
	count := 1 + d.Rand.IntN(room)
	d.Room, d.Voters = d.Room-count, d.Voters+count
	return []plan.Step{{Args: &join{Count: count}}}
}

func (j *join) identitySpec() *identitySpec {
	return &identitySpec{Address: j.Address, Version: j.Version}
}

func (j *join) Check(s *plan.Scope) error {
	if j.Role == plan.Learner {
		if err := s.Need(learning); err != nil {
			return err
		}
	}
	if j.Role != "" && j.Kind != "" && string(j.Kind) != s.Kinds[0] {
		return errors.New("only a " + s.Kinds[0] + " has a role")
	}
	return cmp.Or(
		plan.Optional("role", j.Role, string(history.Voter), string(history.Learner)),
		plan.Optional("kind of node", j.Kind, s.Kinds...),
		s.Spares(cmp.Or(j.Count, 1)),
		s.UseVersion(&j.Version),
		j.identitySpec().check(s, true),
	)
}

func (j *join) apply(ctx context.Context, s *step) error {
	r, err := j.identitySpec().resolve(ctx, s, s.spares)
	if err != nil {
		return err
	}
	r.kind, r.role = string(j.Kind), history.Role(j.Role)
	text := "add " + list(s.spares)
	if as := cmp.Or(j.Role, j.Kind); as != "" {
		text += " as " + string(as)
	}
	return s.remake(ctx, text+r.suffix(), s.spares, r)
}

var promoteKind = plan.Kind{
	Verb:    "promote",
	Doc:     "give learners their vote",
	New:     func() plan.Args { return &promote{} },
	Changes: true,
}

type promote struct{ onNodes }

func (p *promote) Check(s *plan.Scope) error { return cmp.Or(s.Need(learning), s.Targets(p.Nodes)) }

func (p *promote) apply(ctx context.Context, s *step) error {
	nodes, err := s.members(ctx, p.onNodes)
	if err != nil {
		return err
	}
	s.begin("promote "+list(nodes), nodes...)
	for _, nd := range nodes {
		if err := s.carryOut(ctx, nd, promoteTask); err != nil {
			return err
		}
	}
	return nil
}
