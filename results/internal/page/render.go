package page

import (
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/text"
)

// Where a sentence or a log line is cut, and an error that may come up often.
const (
	maxText  = 2000
	maxError = 300
)

//go:embed assets
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"styles":  func(names ...string) (template.CSS, error) { s, err := concat(names); return template.CSS(s), err },
	"scripts": func(names ...string) (template.JS, error) { s, err := concat(names); return template.JS(s), err },
	"verdict": func(v checkers.Verdict) checkers.Verdict { return checkers.Worst(v) },
	"clip":    func(s string) string { return text.Clip(s, maxText) },
	"short":   func(s string) string { return text.Clip(s, 200) },
	"date":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") },
	"at":      func(t time.Duration) string { return "#t=" + seconds(t).String() },
	"percent": func(share float64) template.CSS { return template.CSS(fmt.Sprintf("%.2f%%", 100*share)) },
	"join":    strings.Join,
	"clock":   text.Clock,
	"span":    text.Span,
	"elapsed": func(d time.Duration) time.Duration { return d.Round(time.Second) },
	"count":   text.Count,
	"plural":  text.Plural,
	"client":  Client,
	"timing":  Timing,
}).ParseFS(assets, "assets/*.html"))

func concat(names []string) (string, error) {
	var b strings.Builder
	for _, name := range names {
		content, err := assets.ReadFile("assets/" + name)
		if err != nil {
			return "", err
		}
		b.Write(content)
	}
	return b.String(), nil
}

// render leaves markup to html/template, which lets control characters and
// invalid UTF-8 through. They are made visible here, once, for the whole page.
func render[T report | index](w io.Writer, name string, content T) error {
	var b strings.Builder
	if err := templates.ExecuteTemplate(&b, name, content); err != nil {
		return fmt.Errorf("draw the page: %w", err)
	}
	_, err := io.WriteString(w, text.Block(b.String()))
	return err
}

// label is text for the scripts. JSON would hide its control characters from
// render, so it is made printable as it is encoded.
type label string

func (l label) MarshalText() ([]byte, error) { return []byte(text.Block(string(l))), nil }

func clipped(s string) label { return label(text.Clip(s, maxText)) }

// size is what the label takes in a page: up to seven times its length.
func (l label) size() int {
	encoded, _ := json.Marshal(l) // MarshalText never fails
	return len(encoded)
}

// seconds is a time for the scripts, to the microsecond. It is rounded up, so
// that a cursor put at an event sees that event.
type seconds time.Duration

func (s seconds) String() string {
	micros := (time.Duration(s) + time.Microsecond - 1) / time.Microsecond
	return strconv.FormatFloat(float64(micros)/1e6, 'f', -1, 64)
}

func (s seconds) MarshalJSON() ([]byte, error) { return []byte(s.String()), nil }
