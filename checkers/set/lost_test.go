package set

import (
	"regexp"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

func TestAFindingSaysWhichElementsWereLostAndUnderWhichFault(t *testing.T) {
	s := &opstest.Story{Workload: Property}
	step := func(step history.Step, outcome history.Outcome) {
		step.Outcome = outcome
		s.Log(history.Event{Step: &step})
	}
	addAll := func(servedBy string, values ...int64) {
		for _, v := range values {
			op := add(v, history.OK)
			op.ServedBy = servedBy
			s.Do(op)
		}
	}
	cut := history.Step{ID: 1, Text: "cut n1 off", Fault: true, Lasts: true}
	step(cut, history.Begin)
	step(cut, history.OK)
	addAll("n1", 1, 2, 3, 4, 6)
	step(history.Step{ID: 2, Undoes: 1}, history.OK)
	addAll("n2", 7)
	step(history.Step{ID: 3, Text: "cut the power", Fault: true, Lasts: true}, history.Begin)
	s.Log(history.Event{Phase: history.PhaseFinal})
	s.Do(read(1))

	want := regexp.MustCompile(`Lost: 2-4, 6, acknowledged by n1 from [\d.]+ s to [\d.]+ s, during "cut n1 off"; 7, acknowledged by n2 at [\d.]+ s, before "cut the power"$`)
	if got := check(t.Context(), &s.History).Findings[0].Summary; !want.MatchString(got) {
		t.Error(got)
	}
}
