package campaign

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// source returns the random numbers that a name stands for.
func source(name string) *rand.Rand {
	digest := sha256.Sum256([]byte(name))
	return rand.New(rand.NewPCG(binary.BigEndian.Uint64(digest[:]), binary.BigEndian.Uint64(digest[8:])))
}

// deck deals choices to the rounds of a cell, so that each has had a turn before
// any has a second. Drawn afresh each time, some would not come up in a night.
type deck struct {
	// name seeds the shuffles.
	name string
	// cards each hold choices that are much alike, and share their turn.
	cards [][]plan.Word
	// hands are the numbers of cards that successive rounds get, over and over.
	hands []int
}

// deal returns the choices of a round, from 1. It needs no other round's.
func (d deck) deal(round int) []plan.Word {
	if len(d.cards) == 0 {
		return nil
	}
	sum := func(hands []int) (cards int) {
		for _, n := range hands {
			cards += n
		}
		return cards
	}
	cycles, hand := (round-1)/len(d.hands), (round-1)%len(d.hands)
	first := cycles*sum(d.hands) + sum(d.hands[:hand])
	var dealt []plan.Word
	for at := first; at < first+d.hands[hand]; at++ {
		pass := at / len(d.cards)
		i := source(fmt.Sprint(d.name, "/", pass)).Perm(len(d.cards))[at%len(d.cards)]
		card := d.cards[i]
		word := card[source(fmt.Sprint(d.name, "/card/", i)).Perm(len(card))[pass%len(card)]]
		if !slices.Contains(dealt, word) {
			dealt = append(dealt, word)
		}
	}
	return dealt
}

// cardsOf puts words of one family on one card.
func cardsOf(words []plan.Word, family func(plan.Word) string) [][]plan.Word {
	var cards [][]plan.Word
	for _, word := range words {
		if i := slices.IndexFunc(cards, func(card []plan.Word) bool { return family(card[0]) == family(word) }); i >= 0 {
			cards[i] = append(cards[i], word)
		} else {
			cards = append(cards, []plan.Word{word})
		}
	}
	return cards
}
