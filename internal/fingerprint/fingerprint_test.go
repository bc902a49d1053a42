package fingerprint_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/sunder-harness/sunder/internal/fingerprint"
)

func TestFingerprints(t *testing.T) {
	for _, c := range [][2]string{
		{fingerprint.Crash("panic: runtime error: index out of range [3] with length 2", "raft.log.sliceV2.func1.2"), "runtime-error-index-out-of-range-with-length@raft.log.slicev2"},
		{fingerprint.Crash("KeyError: 'k1'", "table.<module>"), "keyerror@table.-module"},
		{fingerprint.Error("500: rpc error: rpc error: Raft leader not found"), "raft-leader-not-found"},
		{fingerprint.Error("dial tcp 10.0.0.2:80: connect: connection refused"), "connection-refused"},
		{fingerprint.Error("no replica: 10.0.0.2"), "no-replica"},
		{fingerprint.Error(""), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTheParticularsOfARunLeaveNoTrace(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		message := fmt.Sprintf("n%d: open /tmp/run-%c/data: member %016x (%08x-%04x-%04x-%04x-%012x) at http://10.0.0.%d:80/x is %.1fs behind",
			rng.IntN(9), 'a'+rng.IntN(26), rng.Uint64(), rng.Uint32(), rng.IntN(1<<16), rng.IntN(1<<16), rng.IntN(1<<16), rng.Int64N(1<<48), rng.IntN(255), rng.Float64())
		if got := fingerprint.Message(message); got != "open-member-at-is-behind" {
			t.Fatalf("%q gives %q", message, got)
		}
	}
}

func FuzzAFingerprintIsOneWord(f *testing.F) {
	f.Add("panic: a, b \"c\"\n", "main.(*T).f")
	word := regexp.MustCompile(`^[a-z0-9._@/-]*$`)
	f.Fuzz(func(t *testing.T, message, frame string) {
		if got := fingerprint.Crash(message, frame) + fingerprint.Error(message); !word.MatchString(got) {
			t.Errorf("got %q", got)
		}
	})
}
