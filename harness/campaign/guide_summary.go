package campaign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/harness/campaign/internal/corpus"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/atomicfile"
	"github.com/sunder-harness/sunder/internal/results/searchlog"
)

// bugsOf lists the bugs that a cell's search has confirmed.
func (s *Session) bugsOf(cellName string) []*corpus.Entry {
	i := slices.IndexFunc(s.campaign.cells, func(c *cell) bool { return c.name == cellName })
	if i < 0 || s.guides[i] == nil {
		return nil
	}
	confirmed, _ := s.guides[i].Bugs()
	return confirmed
}

// bugBehind returns the bug that a search blames for a finding of an ordinary run, or nil.
func (s *Session) bugBehind(r record, f sighting) *corpus.Entry {
	for _, e := range s.bugsOf(r.Cell) {
		if e.Bug.Has(f.id()) && slices.Contains(e.Bug.Runs, r.Run) {
			return e
		}
	}
	return nil
}

// groupOf finds the group of a finding, and makes one if there is none. A bug's symptoms share its group,
// unless their standing differs: that a cause is known excuses no symptom that is not listed.
func (s *Session) groupOf(groups []*Group, r record, f sighting) ([]*Group, *Group) {
	standing, reason := s.standing(f, r.Version)
	bug := s.bugBehind(r, f)
	i := slices.IndexFunc(groups, func(g *Group) bool {
		sameBug := bug != nil && g.bug == bug
		// Replays, and cells that are not guided, know no bug.
		return g.Standing == standing && (sameBug || (bug == nil || g.bug == nil) && (g.ID() == f.id() || slices.Contains(g.Symptoms, f.id())))
	})
	if i < 0 {
		i, groups = len(groups), append(groups, &Group{Signature: f.Signature, Fingerprint: f.Fingerprint, Standing: standing, Reason: reason, Summary: f.Summary, After: r.At})
	}
	g := groups[i]
	if bug == nil {
		return groups, g
	}
	g.bug, g.Needs, g.Plan = bug, needsOf(bug), bug.Path
	other := f.id()
	if other == bug.Bug.Cause && g.ID() != other {
		other, g.Signature, g.Fingerprint, g.Summary, g.Reason = g.ID(), f.Signature, f.Fingerprint, f.Summary, reason
		// The first run is the one whose report is shown.
		g.Dirs = slices.Insert(g.Dirs, 0, filepath.Join(s.Dir, r.Run))
	}
	// Whoever accepts the bug must list the symptoms that only tries have shown, too.
	unlisted := slices.DeleteFunc(slices.Clone(bug.Bug.Symptoms), func(id string) bool { return standing != Fresh || s.excuses(r.Cell, id) })
	for _, id := range append([]string{other}, unlisted...) {
		if id != g.ID() && !slices.Contains(g.Symptoms, id) {
			g.Symptoms = append(g.Symptoms, id)
		}
	}
	return groups, g
}

// needsOf has a phrase for each way to a bug.
func needsOf(e *corpus.Entry) (ways []string) {
	for _, route := range e.Bug.Routes {
		ways = append(ways, strings.Join(orElse(route, "nothing"), ", "))
	}
	return ways
}

// Details has a line for each thing that a guided campaign has learned about the bug.
func (g *Group) Details() (lines []string) {
	if len(g.Symptoms) > 0 {
		lines = append(lines, "also shows as: "+strings.Join(g.Symptoms, ", "))
	}
	if len(g.Needs) > 0 {
		lines = append(lines, "needs: "+strings.Join(g.Needs, "; or "))
	}
	return lines
}

// settled reports whether a try's finding has been shown by an ordinary run, or traced to a bug that fails the
// campaign anyway. A known bug settles nothing, or it would excuse fingerprints that nobody has listed.
func (s *Session) settled(r record, id string) bool {
	traced := slices.ContainsFunc(s.bugsOf(r.Cell), func(e *corpus.Entry) bool { return e.Bug.Has(id) && !s.excuses(r.Cell, e.Bug.Cause) })
	// A run that shows only a known symptom confirms its bug, and fails nothing.
	return traced && s.anyOrdinary(r.Cell, s.isFresh) || s.anyOrdinary(r.Cell, func(other record) bool {
		return slices.ContainsFunc(other.Findings, func(f sighting) bool { return f.id() == id })
	})
}

func (s *Session) anyOrdinary(cell string, test func(record) bool) bool {
	return slices.ContainsFunc(s.journal.records, func(r record) bool { return r.Try == nil && r.Cell == cell && test(r) })
}

// isFresh reports whether a run has a finding that fails the campaign.
func (s *Session) isFresh(r record) bool {
	return slices.ContainsFunc(r.Findings, func(f sighting) bool {
		standing, _ := s.standing(f, r.Version)
		return standing == Fresh
	})
}

// doubts says what keeps a guided cell from passing although no ordinary run has failed.
func (s *Session) doubts(i int) (reasons []string) {
	if s.guides[i] == nil {
		return nil
	}
	cell, told := s.campaign.cells[i], map[string]bool{}
	for _, r := range s.journal.records {
		for _, f := range r.Findings {
			if standing, _ := s.standing(f, r.Version); r.Try != nil && r.Cell == cell.name && standing == Fresh && !told[f.id()] && !s.settled(r, f.id()) {
				told[f.id()] = true
				reasons = append(reasons, fmt.Sprintf("no ordinary run has confirmed %s, which showed in %s", f.id(), cmp.Or(r.Run, "a try")))
			}
		}
	}
	_, pending := s.guides[i].Bugs()
	for _, e := range pending {
		id := e.Bug.Cause
		if !s.excuses(cell.name, id) && !told[id] && !s.settled(record{Cell: cell.name}, id) {
			told[id] = true
			reasons = append(reasons, "too few runs came to a conclusion on whether the corpus's bug "+id+" is still there: its plan is "+e.Path)
		}
	}
	// A run that confirms a bug has no round. It may have no fault, or no workload, and so is nothing to rest a pass on.
	carries := func(r record) bool {
		return s.isFresh(r) || r.Round > 0 && r.Replay == "" && replay.Conclusive(r.Verdict)
	}
	if !s.anyOrdinary(cell.name, carries) && s.anyOrdinary(cell.name, func(r record) bool { return replay.Conclusive(r.Verdict) }) {
		reasons = append(reasons, "the only runs that came to a conclusion were those of known bugs")
	}
	return reasons
}

// excuses reports whether a fingerprint is known on the version that a cell's servers have reported.
func (s *Session) excuses(cell, id string) bool {
	var version string
	for _, r := range s.journal.records {
		if r.Cell == cell {
			version = r.Version
		}
	}
	parts := strings.Split(id, "/")
	standing, _ := s.standing(sighting{Signature: strings.Join(parts[:min(3, len(parts))], "/"), Fingerprint: id}, version)
	return standing != Fresh
}

// dropSettledTries deletes the folders of tries whose findings an ordinary run has shown since.
func (s *Session) dropSettledTries() (err error) {
	for _, r := range s.folders() {
		if r.Try != nil && !r.Failed && !slices.ContainsFunc(r.Findings, func(f sighting) bool { return !s.settled(r, f.id()) }) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Dir, r.Run)))
		}
	}
	return err
}

// writeSearches saves what the index draws.
func (s *Session) writeSearches(sum *Summary) error {
	if !s.Guided {
		return nil
	}
	log, earlier := searchlog.Log{Format: searchlog.Format}, searchlog.Read(os.DirFS(s.Dir), ".")
	for i, g := range s.guides {
		if g == nil {
			continue
		}
		one := s.searchOf(s.campaign.cells[i].name, sum)
		one.Unreached, one.Functions = g.Unreached()
		// A finished campaign that is summarized again has asked no server for its functions.
		if at := len(log.Searches); one.Functions == 0 && at < len(earlier) {
			one.Unreached, one.Functions = earlier[at].Unreached, earlier[at].Functions
		}
		log.Searches = append(log.Searches, one)
	}
	data, _ := json.Marshal(log) // plain data cannot fail
	return atomicfile.Write(filepath.Join(s.Dir, searchlog.File), append(data, '\n'))
}

func (s *Session) searchOf(cell string, sum *Summary) searchlog.Search {
	one := searchlog.Search{Name: cell, Spent: sum.Spent}
	if s.Shard.Count > 1 {
		one.Name += fmt.Sprintf(", shard %d/%d", s.Shard.Index, s.Shard.Count)
	}
	listed := map[*corpus.Entry]bool{}
	for _, r := range s.journal.records {
		if r.Cell != cell {
			continue
		}
		if r.Try != nil {
			sample := *r.Try
			sample.At = r.At
			one.Samples = append(one.Samples, sample)
		}
		for _, e := range s.bugsOf(cell) {
			if !listed[e] && slices.Contains(e.Bug.Runs, r.Run) {
				listed[e] = true
				one.Bugs = append(one.Bugs, searchlog.Bug{
					Cause: e.Bug.Cause, Summary: e.Bug.Summary, Symptoms: e.Bug.Symptoms, Needs: needsOf(e),
					Run: r.Run, After: r.At, Plan: string(e.Scenario.Marshal()),
				})
			}
		}
	}
	return one
}
