package imported

import (
	"fmt"
	"strings"
	"testing"
)

// counterHistory writes EDN from operations such as "add 5 info". A "final" is a read marked :final?.
func counterHistory(ops string) string {
	var s strings.Builder
	for process, op := range strings.Split(ops, ",") {
		words := strings.Fields(op)
		f, in := strings.Replace(words[0], "final", "read", 1), "nil"
		if f == "add" {
			in = words[1]
		}
		const event = "{:process %d, :type :%s, :f :%s, :value %s, :final? %t}\n"
		fmt.Fprintf(&s, event, process, "invoke", f, in, words[0] == "final")
		fmt.Fprintf(&s, event, process, words[2], f, words[1], words[0] == "final")
	}
	return s.String()
}

func TestFinalReadsOfACounter(t *testing.T) {
	var sparse string
	for i := range 20 {
		sparse += fmt.Sprintf("add %d info, ", 2<<i)
	}
	for ops, want := range map[string]string{
		"add 4 ok, read 0 ok, final 4 ok":                            "held 1 final read",
		"add 4 ok, read 0 ok, read 4 ok":                             "read-too-low",
		"add 4 ok, final 4 ok, final 0 ok":                           "read-too-low",
		"add 4 ok, add 1 fail, final 5 ok":                           "read-too-high",
		"add 4 ok, add 3 info, add -5 info, final 2 ok, final -1 ok": "held 2 final reads",
		"add 4 ok, add 3 info, add -5 info, final 5 ok":              "impossible-sum p3 read 5 from the counter at line 7, but the nearest sums that the adds can come to are 4 and 7",
		"add 4 ok, read 4 ok, final nil info":                        "undecided no final read of the counter succeeded",
		"add 4 ok, final 4 ok, add 1 ok":                             "undecided adds went on",
		"add 4 ok, " + sparse + "final 4 ok":                         "undecided the adds of unknown outcome have too many",
	} {
		for _, model := range []string{"", "counter"} {
			r, err := Check(t.Context(), strings.NewReader(counterHistory(ops)), Options{Model: model})
			said := strings.Contains(strings.Join(r.Report.Notes, ""), "only the reads marked :final?")
			if got := outcome(r, err); !strings.HasPrefix(got, "counter: "+want) || said != strings.Contains(ops, "final") {
				t.Errorf("%s: got %s, %q", ops, got, r.Report.Notes)
			}
		}
	}
}
