package membership

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// mostExtraVoters bounds how far a generated plan grows a cluster.
const mostExtraVoters = 2

// Join is the verb "join".
var Join = plan.Kind{
	Verb:     "join",
	Doc:      "add new members, one or several, as voters or learners",
	New:      func() plan.Args { return &join{} },
	Parts:    members.Parts,
	Changes:  true,
	Groups:   []string{membershipGroup},
	Generate: generateJoin,
}

type join struct {
	Count int       `yaml:"count" short:"true"`
	Role  plan.Word `yaml:"role"`
	Kind  plan.Word `yaml:"kind"`
	// Address names a stopped node whose address the newcomer takes.
	Address plan.Target     `yaml:"address"`
	Version members.Version `yaml:"version" empty:"no"`
}

func generateJoin(d *plan.Draft) []plan.Step {
	room := min(d.Room, d.Founders+mostExtraVoters-d.Voters)
	if room <= 0 {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(d.Kinds), func(kind string) bool { return slices.Contains(d.VotingKinds(), kind) })
	if len(others) > 0 && d.Rand.IntN(4) == 0 {
		d.Room--
		return []plan.Step{{Args: &join{Kind: plan.Word(plan.Pick(d, others...))}}}
	}
	if d.Can(ability.Learners) && d.Rand.IntN(2) == 0 {
		d.Room, d.Voters = d.Room-1, d.Voters+1
		name := d.Name("learner")
		drawn := []plan.Step{{Args: &join{Role: plan.Learner}, As: name}}
		// A learner is a member like any other, and meets the same events.
		between := plan.Pick(d, plan.Step{},
			plan.Step{Verb: UpdateAddress.Verb, Args: &updateAddress{steps.On(name)}},
			plan.Step{Verb: Restart.Verb, Args: &restart{OnNodes: steps.On(name)}})
		if between.Args != nil {
			drawn = append(drawn, between)
		}
		return append(drawn, plan.Step{Verb: Promote.Verb, Args: &promote{steps.On(name)}, When: &plan.Trigger{Views: plan.Settled}})
	}
	count := 1 + d.Rand.IntN(room)
	d.Room, d.Voters = d.Room-count, d.Voters+count
	return []plan.Step{{Args: &join{Count: count}}}
}

func (j *join) identitySpec() *members.IdentitySpec {
	return &members.IdentitySpec{Address: j.Address, Version: j.Version}
}

func (j *join) Check(s *plan.Scope) error {
	if j.Role == plan.Learner {
		if err := s.Need(ability.Learners); err != nil {
			return err
		}
	}
	if j.Role != "" && j.Kind != "" && !slices.Contains(s.VotingKinds(), string(j.Kind)) {
		return errors.New("only a " + strings.Join(s.VotingKinds(), " or a ") + " has a role")
	}
	return cmp.Or(
		plan.Optional("role", j.Role, string(history.Voter), string(history.Learner)),
		plan.Optional("kind of node", j.Kind, s.Kinds...),
		s.Spares(cmp.Or(j.Count, 1)),
		j.Version.Check(s),
		j.identitySpec().CheckIdentity(s, true),
	)
}

func (j *join) Apply(ctx context.Context, s *steps.Step) error {
	id, err := j.identitySpec().ResolveIdentity(ctx, s, s.Spares)
	if err != nil {
		return err
	}
	id.Kind, id.Role = string(j.Kind), history.Role(j.Role)
	text := "add " + s.Spares.String()
	if as := cmp.Or(j.Role, j.Kind); as != "" {
		text += " as " + string(as)
	}
	return id.StartAll(ctx, s, text+id.Suffix(), s.Spares)
}
