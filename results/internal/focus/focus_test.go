package focus

import (
	"testing"
	"time"
)

func TestASieveKeepsTheEvidenceAndSamplesTheRest(t *testing.T) {
	f, sieve := New([]time.Duration{700 * time.Second}, nil), NewSieve[time.Duration](1000)
	for i := range 100_000 {
		at := time.Duration(i) * 10 * time.Millisecond
		sieve.Add(at, f.Rank(at, i), 1)
	}
	kept := sieve.Kept()
	if len(kept) != 1000 || sieve.Used() != 1000 {
		t.Fatalf("kept %d items in %d bytes", len(kept), sieve.Used())
	}
	var nearby int
	for i, at := range kept {
		if (at - 700*time.Second).Abs() < near {
			nearby++
		}
		if i > 0 && (at <= kept[i-1] || at-kept[i-1] > 10*time.Second) {
			t.Errorf("%v follows %v", at, kept[i-1])
		}
	}
	if nearby != 199 {
		t.Errorf("kept %d of the 199 items near the evidence", nearby)
	}
}
