package jepsen

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCellsKeepWhatWasNotFreed(t *testing.T) {
	type piece struct{ before, at, n int }
	for seed := range uint64(50) {
		var (
			c    cells
			kept []piece
		)
		rng := rand.New(rand.NewPCG(seed, 0))
		for range 60 {
			p := piece{before: c.used, n: 1 + rng.IntN([]int{8, pageCells, 4 * pageCells}[rng.IntN(3)])}
			var room []Value
			p.at, room = c.take(p.n)
			for i := range room {
				room[i] = Value(len(kept))
			}
			kept = append(kept, p)
			if rng.IntN(3) == 0 {
				first := max(0, len(kept)-1-rng.IntN(3))
				c.used, kept = kept[first].before, kept[:first]
			}
		}
		for i, p := range kept {
			if slices.ContainsFunc(c.from(p.at)[:p.n], func(v Value) bool { return v != Value(i) }) {
				t.Fatalf("seed %d: piece %d was overwritten", seed, i)
			}
		}
	}
}
