// Package crash reads the last output of a server, and says why it ended.
//
// A verdict depends on one distinction. A server may end on purpose, even by a
// panic or an exception, to refuse a full disk or a bad checksum, and a step can
// permit that. A runtime error, such as a nil pointer or a failed assertion, is
// always a bug.
package crash

import (
	"cmp"
	"slices"
	"strings"
)

// Ending is what a process's last output and exit status say about its end.
type Ending struct {
	// Crashed means a panic, an uncaught exception, an abort or a fatal signal.
	Crashed bool
	// RuntimeError means a crash that no server intends.
	RuntimeError bool
	// Exception means that the crash was an exception. Python and JVM servers
	// also end that way when they are wrongly configured.
	Exception bool
	// Message is the cause in the server's own words, without the log's prefix.
	Message string
	// Frame is the first function or file of the server's own code in the stack trace.
	Frame string
	// Refusal is the fatal error that the server logged before it crashed, if any.
	Refusal string
}

// A shell that wraps a server reports its signal as the status 128 plus the signal's number.
const (
	statusILL  = 132
	statusABRT = 134
	statusBUS  = 135
	statusFPE  = 136
	statusKILL = 137
	statusSEGV = 139
	statusTERM = 143
)

// Read explains an exit. The lines are those of Tail.Lines.
func Read(lines []string, status int, signal string) Ending {
	faulted := slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE"}, signal) ||
		slices.Contains([]int{statusSEGV, statusBUS, statusILL, statusFPE}, status)
	end := Ending{Crashed: faulted || signal == "SIGABRT" || status == statusABRT, RuntimeError: faulted}

	start := slices.IndexFunc(lines, func(line string) bool { return languageOf(line) != nil })
	// A server can print a stack trace and live on, until it is stopped.
	stopped := signal == "SIGKILL" || signal == "SIGTERM" || status == statusKILL || status == statusTERM
	if start < 0 || stopped && !diedStopping(lines[start:], status) || status == 0 && signal == "" && languageOf(lines[start]).survivable {
		end.Message = cause(lines)
		return end
	}
	language, report := languageOf(lines[start]), lines[start:]
	end.Crashed, end.Exception = true, language.exception
	end.Message, end.Frame = language.read(report)
	end.RuntimeError = end.RuntimeError || language.runtimeError.MatchString(end.Message)
	if refusal, ok := lastMatch(lines[:start], fatalLine.MatchString); ok {
		end.Refusal = message(refusal)
	}
	return end
}

// diedStopping reports whether a runtime error killed a thread of a JVM as it
// shut down. The JVM then exits as SIGTERM asked, so only its words can tell:
// the thread is a shutdown hook by name, or its stack trace is the last output.
func diedStopping(report []string, status int) bool {
	thread := jvmThread.FindStringSubmatch(report[0])
	if thread == nil || status != statusTERM {
		return false
	}
	jvm := languageOf(report[0])
	if text, _ := jvm.read(report); !jvm.runtimeError.MatchString(text) {
		return false
	}
	return containsAny(strings.ToLower(thread[1]), "shutdown", "hook") || !slices.ContainsFunc(report[1:], outsideTrace)
}

// Begins reports whether a line of output begins the report of a crash.
func Begins(line string) bool { return languageOf(line) != nil }

// cause picks the last fatal error, else the last error, else the last words.
func cause(lines []string) string {
	fatal, _ := lastMatch(lines, fatalLine.MatchString)
	failure, _ := lastMatch(lines, errorLine.MatchString)
	last, _ := lastMatch(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	return message(cmp.Or(fatal, failure, last))
}

func lastMatch(lines []string, matches func(string) bool) (string, bool) {
	for _, line := range slices.Backward(lines) {
		if matches(line) {
			return line, true
		}
	}
	return "", false
}
