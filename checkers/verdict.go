package checkers

// Verdict is the judgement of a whole run. Any other value, the zero value
// included, counts as Inconclusive.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Violation    Verdict = "violation"
	Inconclusive Verdict = "inconclusive"
	Error        Verdict = "error"
)

// ExitCode is the code that the command line ends with.
func (v Verdict) ExitCode() int {
	switch v {
	case Pass:
		return 0
	case Violation:
		return 1
	case Error:
		return 4
	default:
		return 3
	}
}

// Worst combines verdicts: violation outranks error, then inconclusive, then
// pass. No verdict at all is inconclusive.
func Worst(verdicts ...Verdict) Verdict {
	worst := Pass
	if len(verdicts) == 0 {
		return Inconclusive
	}
	for _, v := range verdicts {
		switch {
		case v == Violation:
			return Violation
		case v == Error:
			worst = Error
		case v != Pass && worst == Pass:
			worst = Inconclusive
		}
	}
	return worst
}
