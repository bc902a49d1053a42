package imported

import (
	"fmt"
	"strings"
	"testing"
)

// inEachFormat spells events, each a process, a type, an f and a value, with no last line break.
func inEachFormat(events ...[4]string) []string {
	var texts []string
	for _, format := range []string{
		"%s\t:%s\t:%s\t%s",
		"INFO  jepsen.util - %s :%s :%s %s",
		"#jepsen.history.Op{:process %s, :type :%s, :f :%s, :value %s}",
		`{"process":%s,"type":"%s","f":"%s","value":%s}`,
	} {
		var all []string
		for _, e := range events {
			line := fmt.Sprintf(format, e[0], e[1], e[2], e[3])
			if format[0] == '{' {
				line = strings.ReplaceAll(line, "nil", "null")
			}
			all = append(all, line)
		}
		texts = append(texts, strings.Join(all, "\n"))
	}
	return texts
}

func TestALastLineCutAnywhereNeitherRaisesNorHidesAViolation(t *testing.T) {
	for seen, violated := range map[string]bool{"123": false, "nil": true, "4": true} {
		for _, last := range [][4]string{
			{"1", "ok", "read", "123"}, {"2", "ok", "write", "456"}, {"2", "fail", "write", "456"}, {"13", "invoke", "read", "nil"},
		} {
			for _, text := range inEachFormat(
				[4]string{"0", "invoke", "write", "123"}, [4]string{"0", "ok", "write", "123"}, [4]string{"2", "invoke", "write", "456"},
				[4]string{"0", "invoke", "read", "nil"}, [4]string{"0", "ok", "read", seen}, [4]string{"1", "invoke", "read", "nil"}, last,
			) {
				for end := strings.LastIndex(text, "\n"); end <= len(text); end++ {
					r, err := Check(t.Context(), strings.NewReader(text[:end]), Options{Draw: true})
					if err != nil || violated != (len(r.Report.Findings) > 0) {
						t.Fatalf("%s\ngot %s", text[:end], outcome(r, err))
					}
				}
			}
		}
	}
}

func TestALastValueThatMayBeCutShort(t *testing.T) {
	for _, c := range []struct{ ops, end, want, note string }{
		{"write 34 | read nil => 34 | read nil => 3", "", "register: undecided only the last line shows", "the last line, 6, may be torn"},
		{"write 34 | read nil => 3", "\n", "register: unwritten-value", ""},
		{"write 34 | read nil => 3", " ", "register: unwritten-value", ""},
		// No value begins with 3 but 3 itself, so the read is wrong however it went on.
		{"write 3 | write 4 | read nil => 3", "", "register: stale-read", ""},
		{"write 34 | read nil => 34", "", "register: held", ""},
		{"write 34 | read nil => 34 | write 56 => 5", "", "register: held", "the last line, 6, is torn"},
		{"add 34 | read nil => 3", "", "counter: undecided", "may be torn"},
	} {
		r, err := Check(t.Context(), strings.NewReader(strings.TrimSpace(lines(c.ops))+c.end), Options{})
		notes := strings.Join(r.Report.Notes, "\n")
		if got := outcome(r, err); !strings.HasPrefix(got, c.want) || !strings.Contains(notes, c.note) || c.note == "" && strings.Contains(notes, "torn") {
			t.Errorf("%s%q: got %s\n%s", c.ops, c.end, got, notes)
		}
	}
}
