package harness

import (
	"slices"
	"testing"
	"time"
)

func TestOnlyALastingCrowdIsAStall(t *testing.T) {
	const calm, crowded = "159.16 89.57 45.96 49/1673 13810\n", "0.10 0.20 0.30 50/1673 13810\n"
	now := time.Unix(0, 0)
	spell := crowding{since: now}
	var stalls []int
	for second, loadavg := range []string{crowded, calm, crowded, crowded, crowded, crowded, "", crowded} {
		now = now.Add(time.Second)
		if length := spell.sample(now, runnable(loadavg), 2); length == crowdedSpell {
			stalls = append(stalls, second)
		} else if length != 0 {
			t.Errorf("a stall of %v at second %d", length, second)
		}
	}
	if want := []int{3, 5}; !slices.Equal(stalls, want) {
		t.Errorf("stalls ended at the seconds %v, want %v", stalls, want)
	}
}
