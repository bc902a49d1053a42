// Package fingerprint reduces what a server said to a word that is the same
// whenever the same bug shows, and that needs no quotes in a shell or in YAML.
package fingerprint

import (
	"regexp"
	"slices"
	"strings"
)

// mostWords keeps a fingerprint short enough to read.
const mostWords = 16

var (
	// particulars differ from run to run: URLs, paths and UUIDs.
	particulars = regexp.MustCompile(`\w+://\S+|(^|[\s"'(=])\.{0,2}/\S+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	word        = regexp.MustCompile(`[a-z0-9]+`)
	// number also matches IDs, and names such as n3.
	number   = regexp.MustCompile(`\d|^[a-f]{6,}$`)
	nonName  = regexp.MustCompile(`[^a-z0-9._@/-]+`)
	closures = regexp.MustCompile(`(\.func\d+|\.\d+|\$\d+)+$`)
)

// Message normalises a message: "open /a/b: error 28 on n3" is "open-error-on".
func Message(message string) string {
	words := slices.DeleteFunc(word.FindAllString(particulars.ReplaceAllString(strings.ToLower(message), " "), -1), number.MatchString)
	if len(words) > mostWords {
		// Wrapping puts the context first and the cause last.
		words = slices.Delete(words, mostWords/4, len(words)-mostWords*3/4)
	}
	return strings.Join(words, "-")
}

// Error normalises the root cause of a wrapped error. What comes before it
// depends on the route that the request took.
func Error(err string) string {
	for _, clause := range slices.Backward(strings.Split(err, ": ")) {
		if cause := Message(clause); cause != "" {
			return cause
		}
	}
	return ""
}

// Crash joins a crash's message and the first frame in the server's own code.
func Crash(message, frame string) string {
	message = Message(strings.TrimPrefix(message, "panic: "))
	if frame == "" {
		return message
	}
	// The compiler numbers closures anew with each release.
	return message + "@" + Name(closures.ReplaceAllString(frame, ""))
}

// Name makes a name fit for a fingerprint. Unlike Message, it keeps digits.
func Name(name string) string {
	return strings.Trim(nonName.ReplaceAllString(strings.ToLower(name), "-"), "-/")
}

// Property returns the property in a signature or a fingerprint, which begin
// system/property/kind. Any other word is returned as it is.
func Property(word string) string {
	if parts := strings.Split(word, "/"); len(parts) >= 3 {
		return parts[1]
	}
	return word
}
