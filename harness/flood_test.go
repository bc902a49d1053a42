package harness

import (
	"testing"
	"time"
)

func TestOnlyAFastLogIsAFlood(t *testing.T) {
	line := make([]byte, 1<<20)
	for gap, want := range map[time.Duration]bool{time.Second / 2: true, 2 * time.Second: false} {
		var f flood
		flooded := false
		for i := range 1000 {
			flooded = f.add(time.Duration(i)*gap, "n1", "server", line) != nil || flooded
		}
		if flooded != want {
			t.Errorf("with a mebibyte every %v, flooded is %v", gap, flooded)
		}
	}
}
