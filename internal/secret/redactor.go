package secret

import (
	"bytes"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// shortest is the least length at which a secret can be told from other text.
// A shorter one is replaced only where it stands alone in quotes.
const shortest = 4

// Redactor replaces known secrets with Mark. The zero value knows none.
type Redactor struct {
	forms    [][]byte
	replacer *strings.Replacer
}

// NewRedactor knows each secret as it is, as a log would escape it, and line by line.
func NewRedactor(secrets ...string) Redactor {
	var forms []string
	for _, s := range secrets {
		if len(s) < shortest {
			forms = append(forms, strconv.Quote(s))
			continue
		}
		for _, part := range append(strings.Split(s, "\n"), s) {
			part = strings.TrimSpace(part)
			if len(part) >= shortest {
				forms = append(forms, part, url.QueryEscape(part), inJSONString(part), inGoString(part), inGoString(inGoString(part)))
			}
		}
	}
	// The longest first, since one secret may begin with another.
	slices.SortFunc(forms, func(a, b string) int {
		if len(a) == len(b) {
			return strings.Compare(a, b)
		}
		return len(b) - len(a)
	})
	var (
		r     Redactor
		pairs []string
	)
	for _, form := range slices.Compact(forms) {
		mark := Mark
		if slices.ContainsFunc(secrets, func(s string) bool { return len(s) < shortest && form == strconv.Quote(s) }) {
			mark = strconv.Quote(Mark)
		}
		r.forms, pairs = append(r.forms, []byte(form)), append(pairs, form, mark)
	}
	r.replacer = strings.NewReplacer(pairs...)
	return r
}

func inJSONString(s string) string {
	quoted, _ := json.Marshal(s) // a string cannot fail
	return string(quoted[1 : len(quoted)-1])
}

func inGoString(s string) string {
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}

// Idle reports whether there is nothing to look for.
func (r Redactor) Idle() bool { return len(r.forms) == 0 }

// Finds reports whether the text holds a secret.
func (r Redactor) Finds(text []byte) bool {
	return slices.ContainsFunc(r.forms, func(form []byte) bool { return bytes.Contains(text, form) })
}

// String returns the text without its secrets.
func (r Redactor) String(text string) string {
	if r.Idle() {
		return text
	}
	return r.replacer.Replace(text)
}

// Bytes is String for bytes. It returns the same slice if that holds no secret.
func (r Redactor) Bytes(text []byte) []byte {
	if !r.Finds(text) {
		return text
	}
	return []byte(r.String(string(text)))
}

// Writer redacts each write by itself, so each must be of whole lines.
func (r Redactor) Writer(w io.Writer) io.Writer {
	if w == nil || r.Idle() {
		return w
	}
	return writer{r, w}
}

type writer struct {
	Redactor
	to io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if _, err := w.to.Write(w.Bytes(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}
