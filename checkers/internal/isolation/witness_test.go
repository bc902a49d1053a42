package isolation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/internal/txntest"
	"github.com/sunder-harness/sunder/history"
)

// A claim is a form of sentence, and the test of whether the history bears it out.
// The test gets the edge's two transactions, and the sentence's numbers.
type claim struct {
	kind string
	form *regexp.Regexp
	test func(s simulated, a, b txntest.Txn, n []int) bool
}

func sentence(form string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(form, "#", `(\d+)`) + ", so A comes first$")
}

func appends(t txntest.Txn, key, element int) bool {
	return slices.Contains(appended(nil, key, t.Ops), element)
}

func reads(t txntest.Txn, key int, test func(list []int) bool) bool {
	return t.Outcome == history.OK && slices.ContainsFunc(t.Ops, func(op txntest.Op) bool { return !op.Append && op.Key == key && test(op.List) })
}

func (s simulated) anyReads(key int, test func(list []int) bool) bool {
	return slices.ContainsFunc(s, func(t txntest.Txn) bool { return reads(t, key, test) })
}

var claims = []claim{
	{"ww", sentence("A appended # to key # before B appended #"), func(s simulated, a, b txntest.Txn, n []int) bool {
		return appends(a, n[1], n[0]) && appends(b, n[1], n[2]) && s.anyReads(n[1], func(list []int) bool {
			return slices.Contains(list, n[0]) && slices.Index(list, n[0]) < slices.Index(list, n[2])
		})
	}},
	{"ww", sentence("A's append of # to key # was read without B's append of #"), func(s simulated, a, b txntest.Txn, n []int) bool {
		return appends(a, n[1], n[0]) && appends(b, n[1], n[2]) && s.anyReads(n[1], func(list []int) bool {
			return slices.Contains(list, n[0]) && !slices.Contains(list, n[2])
		})
	}},
	{"wr", sentence("B read key # with A's append of #"), func(_ simulated, a, b txntest.Txn, n []int) bool {
		return appends(a, n[0], n[1]) && reads(b, n[0], func(list []int) bool { return slices.Contains(list, n[1]) })
	}},
	{"rw", sentence("A read key # without B's append of #"), func(_ simulated, a, b txntest.Txn, n []int) bool {
		return appends(b, n[0], n[1]) && reads(a, n[0], func(list []int) bool { return !slices.Contains(list, n[1]) })
	}},
	{"process", sentence("A ran before B on the same client"), func(_ simulated, a, b txntest.Txn, _ []int) bool {
		return a.Outcome == history.OK && a.Process == b.Process && a.Return < b.Call
	}},
	{"realtime", sentence("A finished before B began"), func(_ simulated, a, b txntest.Txn, _ []int) bool {
		return a.Outcome == history.OK && a.Return < b.Call
	}},
}

var txnName = regexp.MustCompile(`T\d+`)

// verify holds a finding about lists against the history, as a reader would.
func (s simulated) verify(f checkers.Finding, level string) error {
	var cited []txntest.Txn
	for i, w := range f.Witness {
		at := slices.IndexFunc(s, func(t txntest.Txn) bool { return t.Call == w.Index })
		if w.Name != fmt.Sprint("T", i+1) || slices.ContainsFunc(f.Witness[:i], func(other checkers.WitnessOp) bool { return other.Index == w.Index }) {
			return fmt.Errorf("%s is misnamed or cited twice", w.Name)
		}
		cited = append(cited, s[at])
	}
	if strings.Contains(f.Summary, "%!") {
		return errors.New("the sentence is malformed")
	}
	if f.Cycle == nil {
		return s.verifyExample(f, cited)
	}
	if len(f.Cycle) != len(cited) || len(cited) < 2 {
		return errors.New("the cycle does not fit the witness")
	}
	for i, d := range f.Cycle {
		next := (i + 1) % len(cited)
		if d.From != f.Witness[i].Name || d.To != f.Witness[next].Name || cited[i].Outcome == history.Fail || !s.bearsOut(d, cited[i], cited[next]) {
			return fmt.Errorf("the edge %+v is false", d)
		}
	}
	return verifyName(f, level)
}

func (s simulated) bearsOut(d checkers.Dependency, a, b txntest.Txn) bool {
	text := txnName.ReplaceAllStringFunc(d.Text, func(name string) string { return map[string]string{d.From: "A", d.To: "B"}[name] })
	for _, c := range claims {
		if match := c.form.FindStringSubmatch(text); match != nil && c.kind == d.Kind {
			return c.test(s, a, b, numbers(match[1:]))
		}
	}
	return false
}

func numbers(words []string) []int {
	n := make([]int, len(words))
	for i, word := range words {
		n[i], _ = strconv.Atoi(word) // they matched \d+
	}
	return n
}

// verifyName checks that a cycle is what it is called, and that the level forbids it.
func verifyName(f checkers.Finding, level string) error {
	count, adjacent := map[string]int{}, false
	for i, d := range f.Cycle {
		count[d.Kind]++
		adjacent = adjacent || d.Kind == "rw" && f.Cycle[(i+1)%len(f.Cycle)].Kind == "rw"
	}
	o := newOracle(nil, level)
	name, forbidden := "G0", true
	switch {
	case adjacent:
		name, forbidden = "G2-item", o.base == "serializable" || o.base == "repeatable-read"
	case count["rw"] > 1:
		name, forbidden = "G-nonadjacent-item", !strings.HasPrefix(o.base, "read-")
	case count["rw"] == 1:
		name, forbidden = "G-single-item", !strings.HasPrefix(o.base, "read-")
	case count["wr"] > 0:
		name, forbidden = "G1c", o.base != "read-uncommitted"
	}
	switch {
	case count["realtime"] > 0:
		name, forbidden = name+"-realtime", forbidden && o.realTime
	case count["process"] > 0:
		name, forbidden = name+"-process", forbidden && (o.session || o.realTime)
	}
	if name != f.Kind || !forbidden {
		return fmt.Errorf("the cycle is %s, and forbidden is %v", name, forbidden)
	}
	return nil
}

var keyNamed = regexp.MustCompile(`key (\d+)`)

// verifyExample checks that the transactions cited show the anomaly on the key named.
func (s simulated) verifyExample(f checkers.Finding, cited []txntest.Txn) error {
	key := numbers(keyNamed.FindStringSubmatch(f.Summary)[1:])[0]
	first, last := cited[0], cited[len(cited)-1]
	theirs := appended(nil, key, last.Ops)
	// A transaction may be cited once, as both the reader and a writer.
	sawFailed := func(list []int) bool {
		return slices.ContainsFunc(cited, func(t txntest.Txn) bool {
			return t.Outcome == history.Fail && slices.ContainsFunc(list, func(e int) bool { return appends(t, key, e) })
		})
	}
	test := map[string]func(list []int) bool{
		"unwritten-element": func(list []int) bool {
			return slices.ContainsFunc(list, func(e int) bool {
				return !slices.ContainsFunc(s, func(t txntest.Txn) bool { return appends(t, key, e) })
			})
		},
		"duplicate-elements": func(list []int) bool { return len(slices.Compact(slices.Sorted(slices.Values(list)))) < len(list) },
		"G1a":                sawFailed,
		"dirty-update":       func(list []int) bool { return len(list) > 1 && sawFailed(list[:len(list)-1]) },
		"G1b": func(list []int) bool {
			return len(cited) == 2 && len(list) > 0 && slices.Contains(theirs[:len(theirs)-1], list[len(list)-1])
		},
		"future-read": func([]int) bool {
			return !everyRead(&first, func(read txntest.Op, earlier []txntest.Op) bool {
				return read.Key != key || !slices.ContainsFunc(appended(nil, key, first.Ops[len(earlier):]), func(e int) bool { return slices.Contains(read.List, e) })
			})
		},
		"incompatible-order": func(list []int) bool {
			seen := slices.DeleteFunc(slices.Clone(list), func(e int) bool { return !slices.Contains(theirs, e) })
			return diverge(seen, theirs) || reads(last, key, func(other []int) bool { return diverge(list, other) })
		},
		"lost-update": func(list []int) bool {
			return len(cited) == 2 && len(theirs) > 0 && len(appended(nil, key, first.Ops)) > 0 &&
				reads(last, key, func(other []int) bool { return slices.Equal(list, other) })
		},
		// No state from which it might have begun explains its reads of the key.
		"internal": func([]int) bool {
			return !slices.ContainsFunc(startsOf(first, key), func(start []int) bool {
				return everyRead(&first, func(read txntest.Op, earlier []txntest.Op) bool {
					return read.Key != key || slices.Equal(read.List, appended(slices.Clone(start), key, earlier))
				})
			})
		},
	}[f.Kind]
	if test == nil || !reads(first, key, test) {
		return errors.New("the witness does not show it")
	}
	return nil
}

func diverge(a, b []int) bool {
	n := min(len(a), len(b))
	return !slices.Equal(a[:n], b[:n])
}

// startsOf lists the prefixes of a transaction's reads of a key.
func startsOf(t txntest.Txn, key int) (starts [][]int) {
	for _, op := range t.Ops {
		for n := 0; op.Key == key && n <= len(op.List); n++ {
			starts = append(starts, op.List[:n])
		}
	}
	return starts
}
