package crash

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// language is how the programs of one runtime report a crash.
type language struct {
	// begins matches the first line of a report. It is tried only on lines that hold one of the hints.
	begins *regexp.Regexp
	hints  []string
	// survivable means that a server may print such a report and carry on.
	survivable bool
	exception  bool
	// read returns a report's message, and the first frame in the server's own code.
	read func(report []string) (message, frame string)
	// runtimeError matches the messages of crashes that no server intends.
	runtimeError *regexp.Regexp
}

var languages = []*language{
	{
		begins:       regexp.MustCompile(`^panic: |^fatal error: |"level":"d?panic"|^SIG(SEGV|BUS|ILL|FPE): `),
		hints:        []string{"panic", "fatal error", "SIG"},
		read:         readGo,
		runtimeError: goRuntimeError,
	},
	{
		begins:     regexp.MustCompile(`\bpanicked at\b|^thread .* has overflowed its stack`),
		hints:      []string{"panicked at", "overflowed its stack"},
		survivable: true,
		read:       readRust,
		runtimeError: regexp.MustCompile("out of bounds|out of range|on a `None` value|attempt to |assertion|unreachable code|" +
			"already (mutably )?borrowed|overflowed its stack|capacity overflow"),
	},
	{
		begins:       regexp.MustCompile(nativeFaults + `|terminate called|^Aborting on\b`),
		hints:        []string{"ssert", "ASSERT", "Segmentation", "Aborting", "terminate called", "Sanitizer", "free", "alloc()", "smashing", "Check failed", "pure virtual", "crashed by", "fatal error has", "Fatal Python"},
		read:         readNative,
		runtimeError: regexp.MustCompile(nativeFaults + `|std::(out_of_range|length_error|bad_(optional_access|variant_access|function_call|cast))|without an active exception`),
	},
	{
		begins:     regexp.MustCompile(`^Traceback \(most recent call last\):`),
		hints:      []string{"Traceback"},
		survivable: true,
		exception:  true,
		read:       readPython,
		runtimeError: regexp.MustCompile(
			`^(Attribute|Type|Index|Key|Name|UnboundLocal|ZeroDivision|Assertion|Recursion)Error\b`),
	},
	{
		begins:     regexp.MustCompile(`^Exception in thread "|^([a-z]\w*\.)+[\w$]*(Exception|Error)(:|$)`),
		hints:      []string{"Exception", "Error"},
		survivable: true,
		exception:  true,
		read:       readJVM,
		runtimeError: regexp.MustCompile(`^[\w.]*\.((NullPointer|\w*IndexOutOfBounds|ClassCast|Arithmetic|ConcurrentModification|` +
			`NoSuchElement|NegativeArraySize)Exception|(Assertion|StackOverflow|OutOfMemory)Error)\b`),
	},
}

// nativeFaults are the runtime errors of C and C++, which the JVM and Python can also die of.
const nativeFaults = `\bAssertion .*failed|ASSERTION FAILED|TRAP: (FailedAssertion|failed Assert)|\] Check failed: |^Segmentation fault|` +
	`ERROR: \w+Sanitizer|double free or corruption|^(free|malloc|realloc)\(\): |stack smashing detected|pure virtual method called|` +
	`crashed by signal|^# A fatal error has been detected|^Fatal Python error`

func languageOf(line string) *language {
	for _, l := range languages {
		if containsAny(line, l.hints...) && l.begins.MatchString(line) {
			return l
		}
	}
	return nil
}

var (
	goRuntimeError = regexp.MustCompile(`runtime error|^fatal error: |^SIG|(close of|send on) (closed|nil) channel|entry in nil map|` +
		`interface conversion|^panic: (sync: |reflect[.:])|(?i:assertion (failed|violat))`)
	goFrame = regexp.MustCompile(`^([\w./~%-]+\.[\w.*()\[\]-]+)\(.*\)$`)
	// goPlumbing matches the frames of the standard library, of loggers, and of helpers that only panic.
	goPlumbing = regexp.MustCompile(`^(runtime|internal|sync|reflect|testing|log|os|io|net|syscall|bytes|strings|slices|maps|sort|container|encoding|` +
		`context|time|math|bufio|fmt|strconv)[./]|uber\.org/zap|logrus|hclog|capnslog|[kg]log|(?i)[._](panic|fatal|assert)[fl]?n?$`)
)

func readGo(report []string) (text, frame string) {
	// A logger's panic, or a recovered one, may come before the runtime error itself.
	first := max(0, slices.IndexFunc(report, func(line string) bool {
		return strings.HasPrefix(strings.TrimSpace(line), "panic: ") && goRuntimeError.MatchString(line)
	}))
	for _, line := range report {
		match := goFrame.FindStringSubmatch(line)
		if match != nil && !goPlumbing.MatchString(match[1]) {
			frame = strings.NewReplacer("(*", "", "(", "", ")", "", "[...]", "").Replace(path.Base(match[1]))
			break
		}
	}
	return message(report[first]), frame
}

// Since Rust 1.73 the message is on the line after the place.
var rustPanic = regexp.MustCompile(`panicked at (?:'(.*)', )?(\S+?):\d+:\d+`)

func readRust(report []string) (text, frame string) {
	match := rustPanic.FindStringSubmatch(report[0])
	switch {
	case match == nil:
		return message(report[0]), ""
	case match[1] == "" && len(report) > 1:
		return report[1], path.Base(match[2])
	}
	return match[1], path.Base(match[2])
}

// An assertion names its own place: "server: file.cc:12: void f(): Assertion `x' failed."
var nativeAssertion = regexp.MustCompile(`([\w.-]+):\d+: .*(Assertion .*failed)`)

func readNative(report []string) (text, frame string) {
	if match := nativeAssertion.FindStringSubmatch(report[0]); match != nil {
		return match[2], match[1]
	}
	text = message(report[0])
	if len(report) > 1 {
		if what, ok := strings.CutPrefix(strings.TrimSpace(report[1]), "what():"); ok {
			text += ": " + strings.TrimSpace(what)
		}
	}
	return text, ""
}

var (
	pythonFrame   = regexp.MustCompile(`^\s+File "(.*)", line \d+, in (\S+)`)
	pythonLibrary = regexp.MustCompile(`/lib/python[\d.]+/|^<frozen`)
)

// readPython reads from the outermost call inwards, and finds the message last.
func readPython(report []string) (text, frame string) {
	for _, line := range report[1:] {
		if !indented(line) {
			return line, frame
		}
		match := pythonFrame.FindStringSubmatch(line)
		if match != nil && (!pythonLibrary.MatchString(match[1]) || strings.Contains(match[1], "-packages/")) {
			frame = strings.TrimSuffix(path.Base(match[1]), ".py") + "." + match[2]
		}
	}
	return report[0], frame
}

var (
	jvmThread    = regexp.MustCompile(`^Exception in thread "(.*?)" `)
	jvmException = regexp.MustCompile(`^(?:Exception in thread ".*?" |Caused by: )(.*)`)
	jvmFrame     = regexp.MustCompile(`^\s+at (?:\S+/)?([\w.$]*?)([\w$]+\.[\w$<>]+)\(`)
	jvmLibrary   = regexp.MustCompile(`^(javax?|jdk|sun|com\.sun|scala|kotlin|clojure)\.`)
)

// readJVM returns the last "Caused by", which is the root cause.
func readJVM(report []string) (text, frame string) {
	text = report[0]
	for _, line := range report {
		if match := jvmException.FindStringSubmatch(line); match != nil {
			text, frame = match[1], ""
		}
		if match := jvmFrame.FindStringSubmatch(line); match != nil && frame == "" && !jvmLibrary.MatchString(match[1]) {
			frame = match[2]
		}
	}
	return text, frame
}

func indented(line string) bool { return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") }

func outsideTrace(line string) bool {
	return !indented(line) && !strings.HasPrefix(line, "Caused by: ")
}
