package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign/internal/corpus"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/harness/campaign/internal/search"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/results/searchlog"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// corpusDir is the corpus's place in a campaign's folder, unless it is given one.
const corpusDir = "corpus"

// guide steers one random cell of a guided campaign. Package search says how.
type guide struct {
	*search.Search
	corpus *corpus.Corpus
}

// checkGuided refuses a campaign that cannot be guided.
func (c *Campaign) checkGuided(o Options) error {
	switch {
	case !o.Guided && o.Corpus != "":
		return errors.New("only a guided campaign has a corpus: add --guided")
	case !o.Guided:
		return nil
	case !slices.ContainsFunc(c.cells, func(c *cell) bool { return c.random }):
		return errors.New("--guided steers random plans, and this campaign has only scenarios")
	case slices.ContainsFunc(c.cells, func(c *cell) bool { return c.random && c.base.UpgradeTo != "" }):
		return errors.New("--guided cannot be combined with an upgrade, whose steps a mutation would tear apart")
	}
	if info, err := os.Stat(o.Corpus); err == nil && !info.IsDir() {
		return fmt.Errorf("the corpus %s is not a folder", o.Corpus)
	}
	return nil
}

// openGuides reads each random cell's corpus.
func (s *Session) openGuides() error {
	s.guides = make([]*guide, len(s.campaign.cells))
	// A corpus goes by the system and not by the cell's name, so that it outlives the version.
	cellsOf := map[string]int{}
	for i, cell := range s.campaign.cells {
		if !s.Guided || !cell.random {
			continue
		}
		name := cell.system.Name
		cellsOf[name]++
		if cellsOf[name] > 1 {
			name = fmt.Sprint(name, "-", cellsOf[name])
		}
		kept := corpus.Open(filepath.Join(cmp.Or(s.Corpus, filepath.Join(s.Dir, corpusDir)), name), s.campaign.harness.Kinds())
		// Neither another shard nor a later night, nor this campaign when it resumes, draws the same again.
		rng := randFor(fmt.Sprint(*s.Seed, "/", cell.name, "/", s.Shard, "/", s.Finished(), "/", len(kept.Reached.Tries)))
		begun, err := search.New(s.campaign.space(cell), kept, rng, s.ended(cell), func(id string) bool { return s.excuses(cell.name, id) })
		if err != nil {
			return err
		}
		s.guides[i] = &guide{begun, kept}
	}
	return nil
}

// ended lists a cell's ordinary runs so far.
func (s *Session) ended(cell *cell) (runs []search.Ended) {
	for _, r := range s.ordinary() {
		if r.Cell != cell.name {
			continue
		}
		run := search.Ended{Run: r.Run, Why: r.Why, Verdict: r.Verdict}
		for _, f := range r.Findings {
			run.Findings = append(run.Findings, f.id())
		}
		runs = append(runs, run)
	}
	return runs
}

// space gives a search the choices that an unguided campaign has.
func (c *Campaign) space(cell *cell) *mutate.Space {
	space := &mutate.Space{
		Base: cell.base, Kinds: c.harness.Kinds(), Workloads: cell.workloads,
		Variations: plan.Settings{}, Sizes: slices.Clone(cell.sizes()), Pace: cell.pace, Prepare: c.prepare,
	}
	// Faults of one group whose effects differ, as a full disk and a slow one do, reach different code.
	space.Families = familiesOf(cell.faults, func(fault plan.Word) string {
		return fmt.Sprint(c.family(fault), "/", space.Kind(string(fault)).Effect)
	})
	if c.varies(cell) {
		for _, v := range cell.system.Variations {
			space.Variations[v.Key] = v.Value
		}
	}
	if len(cell.entry.Nodes) == 0 {
		// Small clusters are quicker and cheaper.
		own := space.Sizes[0]
		space.Sizes = append(space.Sizes, own, own, own, own)
		// With one voter, no peer makes up for what it loses.
		if cell.system.RunsAlone {
			single := maps.Clone(own)
			for kind := range single {
				if kind == "" || kind == cell.system.Groups()[0].Kinds[0] {
					single[kind] = 1
				}
			}
			space.Sizes = append(space.Sizes, single, single)
		}
	}
	return space
}

// guideTask gives a task of a guided cell its case, unless it is a replay or has one already.
func (s *Session) guideTask(t *task) {
	g, entry := s.guides[t.cell], s.campaign.cells[t.cell].entry
	if g == nil || t.Replay != "" || t.guided != nil || t.err != nil {
		return
	}
	// A third of the way through the budget, an ordinary run is still likely to fit in the rest.
	late := s.Budget > 0 && 3*time.Since(s.began) > s.Budget || entry.Seeds != nil && 2*t.Round > *entry.Seeds
	lastOfShard := s.campaign.next(s.Shard, t.cell, t.Round) == 0
	t.guided, t.err = g.Next(late || lastOfShard)
}

// runGuided runs a case of a search.
func (s *Session) runGuided(ctx context.Context, e *finishedRun) {
	e.Scenario, e.Why, e.Try = e.guided.Scenario, e.guided.Why, e.guided.Try != nil
	if e.Try {
		ctx = try.With(ctx, e.guided.Try)
	}
	e.result = s.Runner(ctx, e.Case, s.Dir)
	if e.result.Dir != "" {
		e.run, _ = replay.Open(e.result.Dir, s.campaign.harness.OwnFaults...) // a search then learns less
	}
}

// noteGuided tells the search what came of its case. A try's record keeps all its findings, since what is
// known can change later. Its folder stays only for those that have yet to be confirmed, or for an error.
func (s *Session) noteGuided(e *finishedRun) (record, error) {
	g, cell := s.guides[e.cell], s.campaign.cells[e.cell]
	findings, err := g.Note(e.guided, search.Outcome{Result: e.result, Run: e.run})
	e.keepOnly(findings)
	r, reached := recordOf(cell, e.Case, e.result), &g.corpus.Reached
	if !e.Try {
		return r, err
	}
	e.result.Findings = slices.DeleteFunc(findings, func(f checkers.Finding) bool { return f.FollowsFrom != "" || s.settled(r, f.ID()) })
	if len(e.result.Findings) == 0 && !e.result.HarnessFailed && e.result.Verdict != checkers.Error {
		err = errors.Join(err, os.RemoveAll(e.result.Dir))
		e.result.Dir, e.result.Reasons, r.Run, r.Bytes, r.Reason = "", nil, "", 0, ""
	}
	r.Try = &searchlog.Sample{Functions: reached.Count(novelty.Function), States: reached.Count(novelty.State), Lines: reached.Count(novelty.Line)}
	return r, err
}

// keepOnly takes out of a run's result the findings that its search brought about.
func (e *finishedRun) keepOnly(findings []checkers.Finding) {
	if len(findings) == 0 && e.result.Verdict == checkers.Violation {
		e.result.Verdict, e.result.Reasons = checkers.Inconclusive, []string{"the search broke the system's rules, or cut the run short, before its findings"}
	}
	e.result.Findings = findings
}

// ordinary returns the records of all runs but the tries.
func (s *Session) ordinary() []record {
	return slices.DeleteFunc(slices.Clone(s.journal.records), func(r record) bool { return r.Try != nil })
}

// Progress is how far a guided campaign has come, over all its cells.
type Progress struct {
	_ struct{}
	// Spent is the part of the budget that is gone.
	Spent time.Duration
	// Tries counts the cheap runs that explore and shrink, and Runs the ordinary ones.
	Tries, Runs int
	// Functions, States and Lines count what the corpus has reached, and Plans its plans.
	Functions, States, Lines, Plans int
	// Bugs have been confirmed by an ordinary run, and Leads are waiting for one.
	Bugs, Leads int
}

func (s *Session) tellProgress() {
	if s.Progress == nil || !s.Guided {
		return
	}
	p := Progress{Spent: time.Since(s.began), Runs: len(s.ordinary())}
	p.Tries = s.Finished() - p.Runs
	for _, g := range s.guides {
		if g == nil {
			continue
		}
		confirmed, pending := g.Bugs()
		p.Bugs, p.Leads, p.Plans = p.Bugs+len(confirmed), p.Leads+len(pending), p.Plans+len(g.corpus.Plans)
		p.Functions += g.corpus.Reached.Count(novelty.Function)
		p.States += g.corpus.Reached.Count(novelty.State)
		p.Lines += g.corpus.Reached.Count(novelty.Line)
	}
	s.Progress(p)
}
