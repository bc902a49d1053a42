package imported

import (
	"strings"
	"testing"
)

func TestAGuessNamesItsFlag(t *testing.T) {
	for _, c := range []modelCase{
		{Options{}, "write 1 | read nil => 1", "the model was inferred to be register; --model names another"},
		{Options{}, "write [1 1] | read [1 nil] => [1 1]", "--keys single"},
		{Options{}, "read nil => -7 | write 1 | read nil => 1", "with --initial -7 the history passes"},
		{Options{}, `read nil => "a b" | write 1`, `with --initial '"a b"' the history passes`},
		{Options{}, "1 :invoke :cas [0 1] | read nil => 1 | write 2", "with --initial 0 the history passes"},
		{Options{}, "write [1 5] | cas [2 [0 1]]", "with --initial 0 the history passes"},
		{Options{}, "read nil => 0 | write 1 | read nil => 0", "--initial sets another value"},
		{Options{}, "txn [[:write :x 1]]", "start as 0; --initial sets another value"},
		{Options{}, "txn [[:append :x 1]] | txn [[:r :x nil]] | txn [[:r :x nil]] => [[:r :x [1]]]", "--consistency"},
		{Options{}, "read nil => {0 -1, 1 5}", "--negative-balances"},
		{Options{}, "add 2 | read nil => 1", "check history.edn"},
	} {
		r, err := Check(t.Context(), strings.NewReader(lines(c.ops)), c.options)
		if notes := strings.Join(r.Report.Notes, "\n"); err != nil || !strings.Contains(notes, c.want) {
			t.Errorf("%s: got %v, %s", c.ops, err, notes)
		}
	}
}

func TestNoFlagIsNamedThatCannotHelp(t *testing.T) {
	for _, c := range []modelCase{
		{options: Options{Model: "register"}, ops: "write 1 | read nil => 0"},
		{options: Options{Model: "register", Initial: "1"}, ops: "read nil => 0"},
	} {
		r, err := Check(t.Context(), strings.NewReader(lines(c.ops)), c.options)
		if err != nil || len(r.Report.Findings) == 0 || len(r.Report.Notes) > 0 {
			t.Errorf("%s: got %v, %+v", c.ops, err, r.Report)
		}
	}
}

func TestAnInferredSetPassesOnlyWhatBothModelsPass(t *testing.T) {
	for _, c := range []modelCase{
		{Options{}, "add 1 | read nil => [1 7] | read nil => [1]", "set: undecided the history passes with --model set, but not with --model set-full: p0 read"},
		{Options{}, "add 1 | read nil => [1 1]", "set: undecided"},
		{Options{Model: "set"}, "add 1 | read nil => [1 1]", "set: held"},
		{Options{}, "add 1 | read nil => [1] | add 2", "set-full: undecided the history passes with --model set-full, but not with --model set: elements"},
		{Options{Model: "set-full"}, "add 1 | read nil => [1] | add 2", "set-full: held"},
	} {
		if got := outcome(Check(t.Context(), strings.NewReader(lines(c.ops)), c.options)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.ops, got, c.want)
		}
	}
}
