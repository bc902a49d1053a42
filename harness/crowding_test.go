package harness

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyALastingCrowdIsAStall(t *testing.T) {
	for tracked, crowded := range map[bool]int{false: 50, true: 17} {
		now := time.Unix(0, 0)
		spell := newCrowding(now, tracked)
		var stalls []int
		for second, threads := range []int{crowded, crowded - 1, crowded, crowded, crowded, crowded, 0, crowded} {
			now = now.Add(time.Second)
			if length := spell.sample(now, threads, 2); length == crowdedSpell {
				stalls = append(stalls, second)
			} else if length != 0 {
				t.Errorf("a stall of %v at second %d", length, second)
			}
		}
		if want := []int{3, 5}; !slices.Equal(stalls, want) {
			t.Errorf("with tracked disks %v, stalls ended at the seconds %v, want %v", tracked, stalls, want)
		}
	}
}
