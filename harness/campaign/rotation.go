package campaign

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

// randFor returns a random generator that is seeded by a name.
func randFor(name string) *rand.Rand {
	digest := sha256.Sum256([]byte(name))
	return rand.New(rand.NewPCG(binary.BigEndian.Uint64(digest[:]), binary.BigEndian.Uint64(digest[8:])))
}

// rotation spreads faults or workloads over the rounds of a cell. Every family is used once
// before any is used again. With independent draws, some would not come up in a whole night's
// campaign.
type rotation struct {
	// name seeds the shuffles.
	name string
	// families hold choices that are much alike, such as the faults of links. A family counts as one choice.
	families [][]plan.Word
	// counts says how many choices each round gets. It repeats.
	counts []int
}

// choose returns the choices of a round, from 1, without computing those of earlier rounds.
func (r rotation) choose(round int) []plan.Word {
	if len(r.families) == 0 {
		return nil
	}
	sum := func(counts []int) (total int) {
		for _, n := range counts {
			total += n
		}
		return total
	}
	cycles, turn := (round-1)/len(r.counts), (round-1)%len(r.counts)
	first := cycles*sum(r.counts) + sum(r.counts[:turn])
	var chosen []plan.Word
	for at := first; at < first+r.counts[turn]; at++ {
		pass := at / len(r.families)
		i := randFor(fmt.Sprint(r.name, "/", pass)).Perm(len(r.families))[at%len(r.families)]
		family := r.families[i]
		word := family[randFor(fmt.Sprint(r.name, "/card/", i)).Perm(len(family))[pass%len(family)]] // changing "/card/" would change every seed's cases
		if !slices.Contains(chosen, word) {
			chosen = append(chosen, word)
		}
	}
	return chosen
}

// familiesOf groups words by their family.
func familiesOf(words []plan.Word, nameOf func(plan.Word) string) [][]plan.Word {
	var families [][]plan.Word
	for _, word := range words {
		if i := slices.IndexFunc(families, func(family []plan.Word) bool { return nameOf(family[0]) == nameOf(word) }); i >= 0 {
			families[i] = append(families[i], word)
		} else {
			families = append(families, []plan.Word{word})
		}
	}
	return families
}
