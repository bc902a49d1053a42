package crash

import (
	"regexp"
	"strings"
)

// Pattern stands in a history's match for the lines that Fatal accepts.
const Pattern = "(a crash)"

// fatalFault is narrower than what Read accepts, since no exit status backs it up.
// Its last part is how PostgreSQL reports the death of a backend.
var fatalFault = regexp.MustCompile("^Segmentation fault|: Assertion `.*' failed\\.$|^TRAP: (FailedAssertion|failed Assert)|==ERROR: AddressSanitizer|" +
	`^# A fatal error has been detected|^Fatal Python error|\(PID \d+\) was terminated by signal (4|7|8|11):`)

// Fatal reports whether a line tells of a runtime error that no process survives.
// If the server does not exit, the process was one of its children, or a
// supervisor has started it again.
func Fatal(line string) bool {
	if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
		return goRuntimeError.MatchString(line)
	}
	return containsAny(line, "Segmentation", "ssert", "Sanitizer", "atal", "by signal") && fatalFault.MatchString(line)
}
