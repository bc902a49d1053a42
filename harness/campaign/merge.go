package campaign

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
)

const summaryFile = "campaign.json"

// Merged returns a summary for each campaign at or below the paths, with its
// shards added up. A campaign that lacks a shard is not a pass.
func Merged(paths ...string) ([]*Summary, error) {
	shards, err := findSummaries(paths)
	if err != nil {
		return nil, err
	}
	var merged []*Summary
	for len(shards) > 0 {
		// A second shard with the same number belongs to another run of the campaign, and goes
		// into a later summary.
		var whole, rest []*Summary
		for _, s := range shards {
			first := shards[0]
			if s.Name == first.Name && s.Seed == first.Seed && s.Shard.Count == first.Shard.Count && !hasShard(whole, s.Shard) {
				whole = append(whole, s)
			} else {
				rest = append(rest, s)
			}
		}
		merged, shards = append(merged, merge(whole)), rest
	}
	return merged, nil
}

// Holds reports whether a run's folder lies in one of the folders that the summary was read from.
func (s *Summary) Holds(run string) bool { return slices.Contains(s.folders, filepath.Dir(run)) }

func hasShard(summaries []*Summary, shard Shard) bool {
	return slices.ContainsFunc(summaries, func(s *Summary) bool { return s.Shard == shard })
}

func findSummaries(paths []string) ([]*Summary, error) {
	var found []*Summary
	seen := map[string]bool{}
	for _, root := range paths {
		// With the separator, a root that is a symbolic link is followed.
		err := filepath.WalkDir(root+string(filepath.Separator), func(path string, d fs.DirEntry, unreadable error) error {
			if abs, _ := filepath.Abs(path); unreadable == nil && d.Name() == summaryFile && !seen[abs] {
				seen[abs] = true
				s, err := readSummary(path)
				found = append(found, s)
				return err
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// readSummary reads a summary, and rewrites its paths to the folder that it is in now, which
// may have been moved.
func readSummary(path string) (*Summary, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := new(Summary)
	switch err := json.Unmarshal(data, s); {
	case s.Format > Format:
		return nil, fmt.Errorf("%s: campaign format %d is newer than this sunder, which reads up to %d: upgrade sunder", path, s.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case s.Format < 1 || s.Shard.Count > maxShards || slices.Contains(s.Cells, nil) ||
		slices.ContainsFunc(s.Findings, func(g *Group) bool { return g == nil || len(g.Dirs) == 0 }):
		return nil, fmt.Errorf("%s is not the summary of a campaign", path)
	}
	s.Dir = filepath.Dir(path)
	s.folders = []string{s.Dir}
	for _, g := range s.Findings {
		for i, dir := range g.Dirs {
			g.Dirs[i] = filepath.Join(s.Dir, filepath.Base(dir))
		}
	}
	return s, nil
}

func merge(shards []*Summary) *Summary {
	first := shards[0]
	if first.Shard.Count <= 1 {
		return first
	}
	sum := &Summary{Format: Format, Name: first.Name, Seed: first.Seed, Dir: filepath.Dir(first.Dir), Verdict: checkers.Pass}
	for _, s := range shards {
		sum.Verdict, sum.Spent = checkers.Worst(sum.Verdict, s.Verdict), max(sum.Spent, s.Spent)
		sum.folders = append(sum.folders, s.Dir)
		sum.Runs.merge(s.Runs)
		sum.Tries += s.Tries
		for _, reason := range s.Reasons {
			sum.Reasons = append(sum.Reasons, fmt.Sprintf("shard %d: %s", s.Shard.Index, reason))
		}
		for _, note := range s.Notes {
			sum.Notes = append(sum.Notes, fmt.Sprintf("shard %d: %s", s.Shard.Index, note))
		}
		for _, g := range s.Findings {
			sum.mergeGroup(g)
		}
		for _, row := range s.Cells {
			sum.mergeRow(row)
		}
	}
	slices.SortStableFunc(sum.Findings, func(a, b *Group) int { return cmp.Compare(a.After, b.After) })
	for i := 1; i <= first.Shard.Count; i++ {
		if !hasShard(shards, Shard{i, first.Shard.Count}) {
			sum.Verdict = checkers.Worst(sum.Verdict, checkers.Inconclusive)
			sum.Reasons = append(sum.Reasons, fmt.Sprintf("shard %d/%d with seed %d is missing", i, first.Shard.Count, first.Seed))
		}
	}
	return sum
}

func (t *Tally) merge(other Tally) {
	*t = Tally{t.Pass + other.Pass, t.Violation + other.Violation, t.Inconclusive + other.Inconclusive, t.Error + other.Error}
}

func (s *Summary) mergeGroup(g *Group) {
	i := slices.IndexFunc(s.Findings, func(have *Group) bool {
		// Two bugs of one shard can share a fingerprint, and stay apart.
		sameShard := filepath.Dir(have.Dirs[len(have.Dirs)-1]) == filepath.Dir(g.Dirs[0])
		return have.ID() == g.ID() && have.Standing == g.Standing && !sameShard
	})
	if i < 0 {
		s.Findings = append(s.Findings, g)
		return
	}
	have := s.Findings[i]
	have.After, have.Dirs = min(have.After, g.After), append(have.Dirs, g.Dirs...)
	have.Symptoms, have.Needs = union(have.Symptoms, g.Symptoms), union(have.Needs, g.Needs)
	have.Replayed.Shown += g.Replayed.Shown
	have.Replayed.Runs += g.Replayed.Runs
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (s *Summary) mergeRow(row *Row) {
	i := slices.IndexFunc(s.Cells, func(have *Row) bool { return have.Name == row.Name })
	if i < 0 {
		s.Cells = append(s.Cells, row)
		return
	}
	have := s.Cells[i]
	have.Verdict = checkers.Worst(have.Verdict, row.Verdict)
	have.Runs.merge(row.Runs)
	for _, reason := range row.Reasons {
		if !slices.Contains(have.Reasons, reason) {
			have.Reasons = append(have.Reasons, reason)
		}
	}
	if have.Expected != nil && row.Expected != nil {
		have.Expected.Shown += row.Expected.Shown
		have.Expected.Runs += row.Expected.Runs
	}
}
