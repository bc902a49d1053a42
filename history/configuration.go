package history

import "strings"

// Configuration says what became of the user's own settings. It names keys, and never their values.
type Configuration struct {
	// Path is empty if the settings came from --set alone.
	Path string `json:"path,omitempty"`
	// Digest is of the settings in the files, less their secrets.
	Digest string `json:"digest,omitempty"`
	// Overridden are the keys for which the run had a value of its own, or one from --set.
	Overridden []string `json:"overridden,omitempty"`
	// TurnedOff are the keys that point outside the run.
	TurnedOff []string `json:"turned_off,omitempty"`
	// SecureFor is the key that made the run secure, if nobody asked for that.
	SecureFor string `json:"secure_for,omitempty"`
}

// Lines tells it to a reader. A nil Configuration has none.
func (c *Configuration) Lines() (lines []string) {
	if c == nil {
		return nil
	}
	for _, line := range []struct{ label, text string }{
		{"configuration: ", c.Path},
		{"overridden: ", strings.Join(c.Overridden, ", ")},
		{"turned off: ", strings.Join(c.TurnedOff, ", ")},
		{"secure, with the run's own credentials, because of ", c.SecureFor},
	} {
		if line.text != "" {
			lines = append(lines, line.label+line.text)
		}
	}
	return lines
}
