package imported

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

func (f *file) marksFinalReads() bool {
	for op := range f.Ops() {
		if name, _ := f.Name(op.F); op.Final && name == "read" {
			return true
		}
	}
	return false
}

// judgeFinalReads judges counters that are only eventually consistent, as
// Maelstrom does: a final read is the sum of the acknowledged adds and of any
// of those whose outcome is unknown.
func judgeFinalReads(ctx context.Context, f *file, counters [][]tick) checkers.Report {
	var (
		found           anomalies
		finals, skipped int
		unsettled       string
	)
	for key, all := range counters {
		var ticks, reads []tick
		for _, t := range all {
			returns := t.read && t.position == t.op.Return.Position
			if !t.read || t.op.Final {
				ticks = append(ticks, t)
			}
			if returns && t.op.Final {
				reads = append(reads, t)
			} else if returns {
				skipped++
			}
		}
		finals += len(reads)
		if len(reads) == 0 && len(all) > 0 {
			unsettled = "no final read of " + cmp.Or(f.keyName(int32(key)), "the counter") + " succeeded"
			continue
		}
		checkCounter(f, int32(key), ticks, &found)
		unsettled = cmp.Or(checkSums(ctx, f, int32(key), ticks, reads, &found), unsettled)
	}
	report := found.report("counter", text.Plural(finals, "final read")+" of a possible sum", "read")
	if unsettled != "" {
		doubt(report, unsettled)
	}
	report.Notes = append(report.Notes, fmt.Sprintf("as in Maelstrom, only the reads marked :final? were judged, which leaves out %s", text.Plural(skipped, "other read")))
	return report
}

// checkSums finds the reads that lie within the bounds, but that no choice of
// adds comes to. It returns the reason if it cannot tell. The ticks are in order.
func checkSums(ctx context.Context, f *file, key int32, ticks, reads []tick, found *anomalies) string {
	var (
		sure    int64
		unknown []int64
		lastAdd int32
	)
	for _, t := range ticks {
		switch {
		case t.read:
			continue
		case t.op.Outcome() != history.OK:
			unknown = append(unknown, t.n)
		case t.position == t.op.Return.Position:
			sure += t.n
		}
		lastAdd = t.position
	}
	if slices.ContainsFunc(reads, func(read tick) bool { return read.op.Call.Position < lastAdd }) {
		return "adds went on after a read that is marked as final had begun"
	}
	sums, ok := possibleSums(ctx, sure, unknown)
	if !ok {
		return "the adds of unknown outcome have too many possible sums"
	}
	for _, read := range reads {
		i, _ := slices.BinarySearchFunc(sums, read.n, func(s stretch, n int64) int { return cmp.Compare(s.most, n) })
		if i == 0 || i == len(sums) || sums[i].least <= read.n {
			continue
		}
		found.add("impossible-sum", read.op, func() checkers.Finding {
			return f.finding(key, fmt.Sprintf("%s read %d from %s at %s, but the nearest sums that the adds can come to are %d and %d",
				f.who(read.op), read.n, cmp.Or(f.keyName(key), "the counter"), f.where(read.op.Call), sums[i-1].most, sums[i].least),
				cite(read.op, fmt.Sprint("read ", read.n)))
		})
	}
	return ""
}

// A stretch is a run of consecutive integers.
type stretch struct{ least, most int64 }

// mostStretches bounds the memory, since n adds can have 2^n sums.
const mostStretches = 1 << 16

// possibleSums returns, in order, what sure and any subset of unknown add up to.
func possibleSums(ctx context.Context, sure int64, unknown []int64) (sums []stretch, ok bool) {
	// With the small adds first, the sums join into few stretches.
	slices.SortFunc(unknown, func(a, b int64) int { return cmp.Compare(max(a, -a), max(b, -b)) })
	sums = []stretch{{sure, sure}}
	for _, n := range unknown {
		both := slices.Clone(sums)
		for _, s := range sums {
			both = append(both, stretch{s.least + n, s.most + n})
		}
		slices.SortFunc(both, func(a, b stretch) int { return cmp.Compare(a.least, b.least) })
		sums = append(sums[:0], both[0])
		for _, s := range both[1:] {
			if last := &sums[len(sums)-1]; s.least-1 <= last.most {
				last.most = max(last.most, s.most)
			} else {
				sums = append(sums, s)
			}
		}
		if len(sums) > mostStretches || ctx.Err() != nil {
			return nil, false
		}
	}
	return sums, true
}
