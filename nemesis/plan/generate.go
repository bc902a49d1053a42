package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/nearest"
)

// Draft is the generator's state, as a kind sees it while it draws an episode.
//
// Deprecated: It is exported for sunder's own packages.
type Draft struct {
	Subject
	Rand *rand.Rand
	// Voters is how many voters the main group has after the
	// episodes so far. An episode that changes it must say so here.
	Voters int
	// Founders is what Voters began as.
	Founders int
	// Room is how many spare slots are left. An episode takes what it uses.
	Room int

	names    int
	exposing []Kind
}

// maxSpares keeps a long plan from idling dozens of containers.
const maxSpares = 12

// Can reports whether all the abilities are there.
func (d *Draft) Can(abilities ...Ability) bool {
	return !slices.ContainsFunc(abilities, func(a Ability) bool { return d.Lacks(a) != nil })
}

// Length draws how long a fault lasts. One in four is as long as can be, since
// only those outlast the system's slowest timers.
func (d *Draft) Length() Duration {
	if d.Rand.IntN(4) == 0 {
		return Duration(d.LongFault)
	}
	return d.Between(d.ShortFault, d.LongFault)
}

// Between draws a duration, in steps of a tenth of a second.
func (d *Draft) Between(low, high time.Duration) Duration {
	const step = 100 * time.Millisecond
	return Duration(max(step, (low + time.Duration(d.Rand.Int64N(int64(high-low)+1))).Round(step)))
}

// Name returns a name that the plan has not used.
func (d *Draft) Name(prefix string) Word {
	d.names++
	return Word(fmt.Sprintf("%s%d", prefix, d.names))
}

// Pick draws one of the choices.
//
// Deprecated: It is exported for sunder's own packages.
func Pick[T any](d *Draft, choices ...T) T { return choices[d.Rand.IntN(len(choices))] }

// Default is the group that a random run draws from unless told otherwise. Like
// All, it gives each of its kinds a turn.
const Default = "default"

// SelectedBy reports whether a word of --nemesis lets the generator draw the kind.
func (k Kind) SelectedBy(word Word) bool {
	return k.Generate != nil && (k.Verb == string(word) || slices.Contains(k.Groups, string(word)) || word == All && !k.OperatorError && !k.Rewinds)
}

// Selectors lists the words that select kinds for the generator.
//
// Deprecated: It is exported for sunder's own packages.
func Selectors(kinds []Kind) []string {
	var words []string
	for _, k := range kinds {
		if k.Generate != nil {
			for _, word := range append([]string{k.Verb}, k.Groups...) {
				words = appendNew(words, word)
			}
		}
	}
	return append(words, All, None)
}

// Generate writes steps that fill the scenario's time limit, from its seed and
// the kinds that the words select. Each word gets its turn before any has a
// second, so that even a short run is varied.
//
// Deprecated: It is exported for sunder's own packages.
func Generate(sc *Scenario, words []Word, subject Subject, kinds []Kind) ([]Step, error) {
	steps, err := generate(sc, words, subject, kinds, "")
	if err != nil || !slices.Contains(words, Default) {
		return steps, err
	}
	for _, k := range kinds {
		if k.Essential && !slices.ContainsFunc(steps, func(s Step) bool { return s.Verb == k.Verb }) {
			return generate(sc, words, subject, kinds, k.Verb)
		}
	}
	return steps, nil
}

// generate begins with the verb first, if that is not empty.
func generate(sc *Scenario, words []Word, subject Subject, kinds []Kind, first string) ([]Step, error) {
	layout, err := founders(sc.Nodes, subject.Kinds)
	if err != nil {
		return nil, sc.ErrorAt("nodes", err)
	}
	d := &Draft{Subject: subject, Rand: rand.New(rand.NewPCG(uint64(*sc.Seed), 0))}
	d.Voters = sc.Nodes.Count(subject.VotingKinds())
	d.Founders, d.Room = d.Voters, min(maxSpares, MaxNodes-len(layout.Slots))
	if subject.Slots > 0 {
		d.Room = max(0, min(d.Room, subject.Slots-len(layout.Slots)))
	}
	if !d.Can(Growing) {
		d.Room = 0
	}
	d.exposing = slices.DeleteFunc(slices.Clone(kinds), func(k Kind) bool { return !k.Exposes })
	pools, err := d.pools(words, kinds)
	if err != nil {
		return nil, err
	}
	var (
		steps []Step
		spent time.Duration
		turn  [][]Kind
	)
	for misses := 0; len(pools) > 0 && spent < sc.TimeLimit.Std() && misses <= 2*len(pools); {
		if len(turn) == 0 {
			turn = slices.Clone(pools)
			d.Rand.Shuffle(len(turn), func(i, j int) { turn[i], turn[j] = turn[j], turn[i] })
		}
		if i := slices.IndexFunc(turn, func(pool []Kind) bool { return len(pool) == 1 && pool[0].Verb == first }); i >= 0 {
			turn[0], turn[i], first = turn[i], turn[0], ""
		}
		episode, length := d.episode(turn[0], slices.Concat(pools...))
		turn = turn[1:]
		if episode == nil {
			misses++
			continue
		}
		steps, spent, misses = append(steps, episode...), spent+length, 0
		if len(steps) > MaxSteps {
			return nil, sc.ErrorAt("time-limit", fmt.Errorf("the plan would have over %d steps: lower the time limit, or use a campaign", MaxSteps))
		}
	}
	return steps, nil
}

// pools gives the kinds that each word selects. A word that was asked for by
// name must be able to yield something.
func (d *Draft) pools(words []Word, kinds []Kind) ([][]Kind, error) {
	var pools [][]Kind
	for _, word := range words {
		if err := nearest.Check("fault", string(word), Selectors(kinds)...); err != nil {
			return nil, err
		}
		var pool []Kind
		for _, k := range kinds {
			switch {
			case !k.SelectedBy(word):
			case word == All || word == Default:
				pools = append(pools, []Kind{k})
			default:
				pool = append(pool, k)
			}
		}
		if len(pool) == 0 {
			continue
		}
		if err := d.try(pool); err != nil {
			return nil, fmt.Errorf("--nemesis %s: %w", word, err)
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

// try draws on a copy of the draft, and says why a pool yields nothing.
func (d Draft) try(pool []Kind) error {
	why := fmt.Errorf("it does not fit a cluster of %d: give more --nodes", d.Voters)
	lacks := d.Lacks
	d.Rand = rand.New(rand.NewPCG(0, 0))
	d.Lacks = func(a Ability) error {
		err := lacks(a)
		if err != nil {
			why = err
		}
		return err
	}
	if _, steps := d.draw(pool); steps != nil {
		return nil
	}
	return why
}

func (d *Draft) draw(pool []Kind) (Kind, []Step) {
	for _, i := range d.Rand.Perm(len(pool)) {
		if steps := pool[i].Generate(d); steps != nil {
			for j := range steps {
				if steps[j].Verb == "" {
					steps[j].Verb = pool[i].Verb
				}
			}
			return pool[i], steps
		}
	}
	return Kind{}, nil
}

// gap draws the calm before a fault.
func (d *Draft) gap(kind Kind) *Trigger {
	gap := &Trigger{Delay: d.Between(d.ShortFault/4, d.ShortFault)}
	if kind.Changes || kind.Brief {
		gap.Views = Settled
	}
	return gap
}

// episode draws a calm gap and one fault. One time in three, a second fault
// lands in the middle of the first. Otherwise a change to one node is often
// followed by a fault on that node, and mostly by a step that exposes it. It also
// estimates how long all that takes.
func (d *Draft) episode(pool, all []Kind) ([]Step, time.Duration) {
	before := *d
	kind, steps := d.draw(pool)
	if steps == nil {
		return nil, 0
	}
	steps[0].When = d.gap(kind)
	if kind.Lasts && !kind.Changes {
		steps[0] = d.widen(steps[0])
	}
	if kind.Rewinds {
		steps = d.interrupt(steps, kind, all)
		return steps, d.estimate(steps...)
	}
	if len(steps) == 1 && d.Rand.IntN(3) == 0 {
		return d.overlap(steps[0], all)
	}
	if kind.Brief {
		return steps, steps[0].When.Delay.Std() + time.Duration(len(steps))*d.ShortFault*2/3
	}
	last := &steps[len(steps)-1]
	onOneNode := d.Voters >= before.Voters && before.Room-d.Room <= 1 && !slices.Contains(last.aim(), All)
	if kind.Changes && !kind.OperatorError && !kind.Exposes && onOneNode {
		var sequels []Step
		if d.Rand.IntN(3) == 0 {
			sequels = d.sequel(last, slices.DeleteFunc(all, func(k Kind) bool { return k.Exposes }))
		}
		if d.Rand.IntN(3) > 0 {
			sequels = append(sequels, d.sequel(last, d.exposing)...)
		}
		steps = append(steps, sequels...)
	}
	return steps, d.estimate(steps...)
}

func (d *Draft) estimate(steps ...Step) time.Duration {
	length := steps[0].When.Delay.Std()
	for _, step := range steps {
		if step.When != nil && step.When.Views == Settled {
			length += d.LongFault / 3
		}
		if step.For == 0 && slices.Contains(step.aim(), All) {
			// It goes through the members one at a time.
			length += time.Duration(d.Voters) * d.ShortFault
			continue
		}
		length += max(step.For.Std(), d.ShortFault)
	}
	return length
}

func (d *Draft) overlap(first Step, all []Kind) ([]Step, time.Duration) {
	_, second := d.draw(slices.DeleteFunc(all, func(k Kind) bool { return !k.Lasts || k.Changes }))
	if second == nil {
		return []Step{first}, d.estimate(first)
	}
	first.ID, first.Background = d.Name("e"), true
	second[0].When = &Trigger{During: first.ID, Delay: d.Between(0, d.ShortFault)}
	wait := Step{Verb: Wait, Args: &Trigger{After: first.ID}}
	return slices.Concat([]Step{first}, second, []Step{wait}), d.estimate(first) + second[0].For.Std()/2
}

// Wait is the verb whose arguments are a Trigger. The kinds must include it.
const Wait = "wait"
