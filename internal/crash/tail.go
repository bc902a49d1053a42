package crash

import (
	"slices"
	"strings"
)

const (
	// recentLines is how much plain output is kept, and reportLines how much of a crash report.
	recentLines = 12
	reportLines = 40
	// afterTrace is how many lines a dying server may print after a stack trace.
	// With more, it has survived the exception.
	afterTrace = 8
	// A fatal error, or any other, can be the cause of an exit for this many lines.
	afterFatal, afterError = 300, 40
)

// Tail keeps those lines of a process's output that can explain its exit. The
// cause is seldom among the last: hundreds of goroutines follow a panic, and a
// whole shutdown may follow a fatal error.
type Tail struct {
	count  int
	recent []string
	// fatal and failure are the last such lines before any crash report.
	fatal, failure numbered

	report   []string
	language *language
	// unrelated counts the lines since the report that are no part of a stack trace.
	unrelated int
	// usage means that the process is printing its usage, after the line that says why.
	usage bool
}

type numbered struct {
	number int
	text   string
}

// Add takes the next line.
func (t *Tail) Add(line string) {
	t.usage = t.usage || t.count == 1 && strings.HasPrefix(line, "Usage")
	if t.usage {
		return
	}
	t.count++
	t.recent = append(t.recent[max(0, len(t.recent)+1-recentLines):], line)

	language := languageOf(line)
	switch {
	case language != nil && (t.language == nil || t.language.survivable):
		t.report, t.language, t.unrelated = []string{line}, language, 0
	case t.language != nil:
		t.extendReport(line)
	}
	if language != nil || t.language != nil && !t.language.survivable || !mayBeTrouble(line) {
		return
	}
	if fatalLine.MatchString(line) {
		t.fatal = numbered{t.count, line}
	} else if errorLine.MatchString(line) {
		t.failure = numbered{t.count, line}
	}
}

func (t *Tail) extendReport(line string) {
	if outsideTrace(line) {
		t.unrelated++
	}
	switch {
	case t.language.survivable && t.unrelated > afterTrace:
		t.report, t.language = nil, nil
	case len(t.report) < reportLines:
		t.report = append(t.report, line)
	case t.language.exception:
		// The innermost call and the root cause come last, so the middle gives way.
		t.report = append(slices.Delete(t.report, reportLines/4, reportLines/4+1), line)
	}
}

// Printed reports whether one of the last lines contains the text.
func (t *Tail) Printed(text string) bool {
	return slices.ContainsFunc(t.recent, func(line string) bool { return strings.Contains(line, text) })
}

// Lines returns the crash report, or else the last lines. An earlier error that
// may be the cause comes first.
func (t *Tail) Lines() []string {
	lines, earlier := t.recent, ""
	if t.language != nil {
		lines = t.report
	}
	switch {
	case t.fatal.text != "" && t.count-t.fatal.number < afterFatal:
		earlier = t.fatal.text
	case t.language == nil && t.count-t.failure.number < afterError:
		earlier = t.failure.text
	}
	if earlier == "" || slices.Contains(lines, earlier) {
		return slices.Clone(lines)
	}
	return append([]string{earlier}, lines...)
}
