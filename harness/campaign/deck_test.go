package campaign

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

func TestEveryChoiceIsDealtInItsTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := deck{name: rapid.String().Draw(t, "name"), hands: rapid.SliceOfN(rapid.IntRange(1, 4), 1, 4).Draw(t, "hands")}
		sizes := rapid.SliceOfN(rapid.IntRange(1, 3), 1, 12).Draw(t, "cards")
		for i, size := range sizes {
			d.cards = append(d.cards, nil)
			for j := range size {
				d.cards[i] = append(d.cards[i], plan.Word(fmt.Sprint(i, ".", j)))
			}
		}
		var seen []plan.Word
		for round, dealt := 1, 0; dealt < len(sizes)*slices.Max(sizes); round++ {
			hand, most := d.deal(round), d.hands[(round-1)%len(d.hands)]
			if len(hand) == 0 || len(hand) > most || !slices.Equal(hand, d.deal(round)) {
				t.Fatalf("round %d of at most %d cards was dealt %v, and then %v", round, most, hand, d.deal(round))
			}
			seen, dealt = append(seen, hand...), dealt+most
			for _, card := range d.cards {
				for _, word := range card {
					if dealt >= len(sizes)*len(card) && !slices.Contains(seen, word) {
						t.Fatalf("%s has had no turn after %d cards: %v", word, dealt, seen)
					}
				}
			}
		}
	})
}
