package campaign

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// maxShards is larger than any CI matrix.
const maxShards = 10000

// Shard is one of Count equal parts of a campaign, from 1. The zero Shard is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads "2/3".
//
// Deprecated: It is exported for sunder's own packages.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, errI := strconv.Atoi(strings.TrimSpace(index))
	n, errN := strconv.Atoi(strings.TrimSpace(count))
	if errI != nil || errN != nil || i < 1 || i > n || n > maxShards {
		return Shard{}, fmt.Errorf("%q is not a shard: write I/N, with I from 1 to N, like 2/3", text)
	}
	return Shard{i, n}, nil
}

// has reports whether a cell's round belongs to the shard. Each round moves a cell on to the
// next shard, so that every shard runs every cell even when the number of cells is a multiple
// of the number of shards.
func (s Shard) has(cell, round int) bool { return s.Count <= 1 || (cell+round-1)%s.Count == s.Index-1 }

// next returns the shard's first round of a cell after the given one, or 0.
func (c *Campaign) next(shard Shard, cell, after int) int {
	round := after + 1
	for !shard.has(cell, round) {
		round++
	}
	if seeds := c.cells[cell].entry.Seeds; seeds != nil && round > *seeds {
		return 0
	}
	return round
}

// Case is one run of a campaign.
type Case struct {
	Cell  string
	Round int
	// Replay is set if the run repeats a round. It is the fingerprint or signature of the
	// finding whose rate is being measured.
	Replay   string
	Scenario *plan.Scenario
	// Why says what a guided campaign runs the case for. Try means that the run is a cheap one,
	// which cannot pass. Its result then has only the findings that await an ordinary run.
	Why string
	Try bool
}

// Cases lists a shard's cases up to a round, in the order in which they start.
func (c *Campaign) Cases(seed int64, shard Shard, rounds int) iter.Seq2[Case, error] {
	return func(yield func(Case, error) bool) {
		for round := 1; round <= rounds; round++ {
			for i, cell := range c.cells {
				if c.next(shard, i, round-1) != round {
					continue
				}
				sc, err := c.draw(cell, round, seed)
				if !yield(Case{Cell: cell.name, Round: round, Scenario: sc}, err) {
					return
				}
			}
		}
	}
}
