package campaign

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

func TestEveryChoiceIsChosenInItsTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := rotation{name: rapid.String().Draw(t, "name"), counts: rapid.SliceOfN(rapid.IntRange(1, 4), 1, 4).Draw(t, "counts")}
		sizes := rapid.SliceOfN(rapid.IntRange(1, 3), 1, 12).Draw(t, "families")
		for i, size := range sizes {
			d.families = append(d.families, nil)
			for j := range size {
				d.families[i] = append(d.families[i], plan.Word(fmt.Sprint(i, ".", j)))
			}
		}
		var seen []plan.Word
		for round, chosen := 1, 0; chosen < len(sizes)*slices.Max(sizes); round++ {
			turn, most := d.choose(round), d.counts[(round-1)%len(d.counts)]
			if len(turn) == 0 || len(turn) > most || !slices.Equal(turn, d.choose(round)) {
				t.Fatalf("round %d of at most %d families was chosen %v, and then %v", round, most, turn, d.choose(round))
			}
			seen, chosen = append(seen, turn...), chosen+most
			for _, family := range d.families {
				for _, word := range family {
					if chosen >= len(sizes)*len(family) && !slices.Contains(seen, word) {
						t.Fatalf("%s has had no turn after %d families: %v", word, chosen, seen)
					}
				}
			}
		}
	})
}
