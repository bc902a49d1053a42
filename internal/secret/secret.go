// Package secret finds tokens, passwords and keys in settings, and takes them
// out of text that may end up as a CI artifact.
package secret

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

var (
	// secretName is matched in lower case and without dashes or underscores. It
	// looks at the end, since token_ttl and password_file are no secrets.
	secretName = regexp.MustCompile(`(token|secret|secretid|password|passwd|passphrase|requirepass|masterauth|credentials?|authorization|` +
		`(private|secret|api|access|account|gossip|encrypt|encryption|signing|shared)key)$|^(tokens|secrets|encrypt|pass|pwd|license|jwt)$`)
	// secretGroup names an object of which every value is a secret.
	secretGroup = regexp.MustCompile(`^(tokens|secrets?|credentials?|passwords?)$`)
	separators  = strings.NewReplacer("-", "", "_", "")

	assignment = regexp.MustCompile(`([\w.-]+)[ \t]*(?:=|:[ \t])[ \t]*(?:"([^"\n]*)"|(?:(?:Bearer|Basic) +)?([^\s,"]+))`)
	inURL      = regexp.MustCompile(`://[^/\s:@]*:([^/\s]+)@`)
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)
)

// isSecret judges by the key, whose parts are joined with dots.
func isSecret(key, value string) bool {
	// "simple" is a kind of token in etcd, and an initial token a place on a ring.
	if slices.Contains([]string{"", "true", "false", "simple", Mark}, value) {
		return false
	}
	parts := strings.Split(separators.Replace(strings.ToLower(key)), ".")
	last := parts[len(parts)-1]
	return last != "initialtoken" && secretName.MatchString(last) || slices.ContainsFunc(parts, secretGroup.MatchString)
}

// In lists the secrets in a setting: the whole value if the key says so, and
// else those inside it, in JSON, as name=value, in a URL or as a PEM key.
func In(key, value string) []string {
	var nested any
	if strings.IndexAny(strings.TrimSpace(value), "{[") == 0 {
		decoder := json.NewDecoder(strings.NewReader(value))
		if decoder.UseNumber(); decoder.Decode(&nested) == nil {
			return inJSON(key, nested)
		}
	}
	if isSecret(key, value) {
		return []string{value}
	}
	found := privateKey.FindAllString(value, -1)
	for _, m := range assignment.FindAllStringSubmatch(value, -1) {
		if isSecret(m[1], m[2]+m[3]) {
			found = append(found, m[2]+m[3])
		}
	}
	for _, m := range inURL.FindAllStringSubmatch(value, -1) {
		found = append(found, m[1])
	}
	return found
}

func inJSON(key string, value any) (found []string) {
	switch v := value.(type) {
	case string:
		return In(key, v)
	case json.Number:
		return In(key, v.String())
	case []any:
		for _, item := range v {
			found = append(found, inJSON(key, item)...)
		}
	case map[string]any:
		for name, item := range v {
			found = append(found, inJSON(key+"."+name, item)...)
		}
	}
	return found
}

// Mask returns Mark for a setting that holds a secret, and else its value.
func Mask(key, value string) string {
	if len(In(key, value)) > 0 {
		return Mark
	}
	return value
}
