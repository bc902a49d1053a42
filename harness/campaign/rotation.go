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

// rotation spreads faults or workloads over the rounds of a cell. Every one is used
// once before any is used again. Drawn afresh each time, some would not come up in a night.
type rotation struct {
	// name seeds the shuffles.
	name string
	// families hold choices that are much alike, such as the faults of links. A family counts as one choice.
	families [][]plan.Word
	// counts says how many choices each round gets. It repeats.
	counts []int
}

// choose returns the choices of a round, from 1, without computing those of earlier rounds.
func (d rotation) choose(round int) []plan.Word {
	if len(d.families) == 0 {
		return nil
	}
	sum := func(counts []int) (total int) {
		for _, n := range counts {
			total += n
		}
		return total
	}
	cycles, turn := (round-1)/len(d.counts), (round-1)%len(d.counts)
	first := cycles*sum(d.counts) + sum(d.counts[:turn])
	var chosen []plan.Word
	for at := first; at < first+d.counts[turn]; at++ {
		pass := at / len(d.families)
		i := source(fmt.Sprint(d.name, "/", pass)).Perm(len(d.families))[at%len(d.families)]
		family := d.families[i]
		word := family[source(fmt.Sprint(d.name, "/card/", i)).Perm(len(family))[pass%len(family)]] // the text is part of what a seed means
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
