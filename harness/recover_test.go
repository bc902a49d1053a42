package harness

import (
	"testing"
	"time"
)

func TestRecoveringClientsBeginAtTheRateAndSpeedUp(t *testing.T) {
	const window = 6 * time.Second
	for rate, want := range map[int]time.Duration{0: 0, 3000: time.Millisecond, 30: 100 * time.Millisecond} {
		if got := recoveryGap(rate, 3, 0, window); got != want {
			t.Errorf("at the rate %d, three clients first pause for %v, want %v", rate, got, want)
		}
	}
	const turns = 200
	var total time.Duration
	for turn := range turns {
		total += recoveryGap(1, 3, turn, window)
	}
	if brisk := turns * briskGap; total <= brisk || total > brisk+window/2 {
		t.Errorf("at the rate 1, %d turns take %v", turns, total)
	}
}
