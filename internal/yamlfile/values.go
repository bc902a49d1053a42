package yamlfile

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"
)

// Word is a name that is read in any letter case and kept in lower case. Only
// the name of a YAML file stays as it was written.
type Word string

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Word) UnmarshalText(text []byte) error {
	*w = Word(strings.TrimSpace(string(text)))
	if IsFile(string(*w)) {
		return nil
	}
	*w = Word(strings.ToLower(strings.Join(strings.Fields(string(text)), " ")))
	return nil
}

// Words splits a list written with commas.
func Words(list string) []Word {
	var words []Word
	for part := range strings.SplitSeq(list, ",") {
		var w Word
		_ = w.UnmarshalText([]byte(part))
		if w != "" {
			words = append(words, w)
		}
	}
	return words
}

// Duration is a length of time, written "90", "90 s" or "1m30s".
type Duration time.Duration

// maxDuration is far beyond any run, and far from overflow.
const maxDuration = 1000 * time.Hour

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	parsed, err := time.ParseDuration(s)
	if err != nil || parsed < 0 || parsed > maxDuration {
		return fmt.Errorf("%q is not a duration between 0 and 1000h: write it like 90s, 1m30s or 250ms", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return time.Duration(d).String() }

// Std returns the duration as the time package's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// Settings are options by key. Nested keys are joined with dots.
type Settings map[string]string

// With returns the settings with others laid over them.
func (s Settings) With(others Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, others)
	return merged
}
