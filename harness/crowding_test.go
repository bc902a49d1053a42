package harness

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyALastingCrowdIsAStall(t *testing.T) {
	const calm, crowded = 49, 50
	now := time.Unix(0, 0)
	spell := crowding{since: now}
	var stalls []int
	for second, threads := range []int{crowded, calm, crowded, crowded, crowded, crowded, 0, crowded} {
		now = now.Add(time.Second)
		if length := spell.sample(now, threads, 2); length == crowdedSpell {
			stalls = append(stalls, second)
		} else if length != 0 {
			t.Errorf("a stall of %v at second %d", length, second)
		}
	}
	if want := []int{3, 5}; !slices.Equal(stalls, want) {
		t.Errorf("stalls ended at the seconds %v, want %v", stalls, want)
	}
}
