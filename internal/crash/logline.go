package crash

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	fatalLine = regexp.MustCompile(`(?i)\b(startup failed|fatal|critical|failed to start|(could not|cannot|unable to) start)\b|\bPANIC:|^==> Error`)
	errorLine = regexp.MustCompile(`(?i)\b(error|err|failed)\b`)

	// These read JSON and logfmt. A long line has been cut, so it cannot be parsed whole.
	messageField = regexp.MustCompile(`(?:"@?(?:msg|message)": ?|\bmsg=)("(?:[^"\\]|\\.)*")`)
	errorField   = regexp.MustCompile(`(?:"(?:err|error)": ?|\berr(?:or)?=)("(?:[^"\\]|\\.)*")`)

	// prefix is what loggers put before a message: dates, times, levels, and anything in brackets.
	prefix = regexp.MustCompile(`^(?:\s*(?:` +
		`[IWEF]?\d[\d/:.,+TZ-]{3,}|\d+:[A-Z] \d\d [A-Z][a-z]{2}|UTC\b|\[[^\]]*\]:?|[#*|-]\s|[A-Z] \||` +
		`(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL|PANIC)\b:?` +
		`))+\s*`)
)

// message strips a log line down to its words.
func message(line string) string {
	words := field(messageField, line)
	if words == "" {
		return strings.TrimSpace(prefix.ReplaceAllString(line, ""))
	}
	if err := field(errorField, line); err != "" {
		return words + ": " + err
	}
	return words
}

func field(pattern *regexp.Regexp, line string) string {
	match := pattern.FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	value, _ := strconv.Unquote(match[1]) // with an escape that Go lacks, the whole line is quoted instead
	return value
}

// mayBeTrouble spares most lines the patterns, which are slow.
func mayBeTrouble(line string) bool {
	return containsAny(strings.ToLower(line), "err", "fail", "fatal", "critical", "panic", " start")
}

func containsAny(line string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(line, word) {
			return true
		}
	}
	return false
}
