package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Known is a finding that does not fail a campaign.
type Known struct {
	// Signature covers every bug with that symptom, and Fingerprint only one. One of them is enough.
	Signature   plan.Word `yaml:"signature"`
	Fingerprint plan.Word `yaml:"fingerprint"`
	Reason      string    `yaml:"reason"`
	// Versions, if any, are the only ones in which the signature is known.
	Versions []Series `yaml:"versions" empty:"no"`
	// Expires is the last day on which the entry counts, in UTC.
	Expires Day `yaml:"expires"`
}

// Series is a version or the start of one: "v3.5" takes in v3.5.0 and v3.5.21.
type Series string

var seriesText = regexp.MustCompile(`^v?(\d+(?:\.\d+){0,2}(?:-[0-9a-z.-]+)?)(?:\.[x*])?$`)

// UnmarshalText reads "3.5.0", "v3.5" or "3.5.x".
func (s *Series) UnmarshalText(text []byte) error {
	match := seriesText.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text))))
	if match == nil {
		return fmt.Errorf("%q is not a version: write it like v3.5.0, or v3.5 for a whole series", text)
	}
	*s = Series("v" + match[1])
	return nil
}

func (s Series) has(version string) bool { return strings.HasPrefix(version+".", string(s)+".") }

// Day is a date, written 2027-01-31. The zero Day means no date, so an entry with it never expires.
type Day string

// UnmarshalText accepts only the order year, month, day, since the others are ambiguous.
func (d *Day) UnmarshalText(text []byte) error {
	day, err := time.Parse("2006-1-2", strings.NewReplacer("/", "-", ".", "-").Replace(strings.TrimSpace(string(text))))
	if err != nil {
		return fmt.Errorf("%q is not a date: write it year first, like 2027-01-31", text)
	}
	*d = Day(day.Format(time.DateOnly))
	return nil
}

func (d Day) passed(now time.Time) bool {
	return d != "" && string(d) < now.UTC().Format(time.DateOnly)
}

func (k Known) covers(f sighting, version string) bool {
	// A user may paste a fingerprint under "signature". It then matches only that fingerprint.
	named := strings.EqualFold(string(k.Signature), f.Signature) || strings.EqualFold(string(k.Signature), f.id())
	if k.Fingerprint != "" {
		named = strings.EqualFold(string(k.Fingerprint), f.id())
	}
	return named &&
		(len(k.Versions) == 0 || slices.ContainsFunc(k.Versions, func(s Series) bool { return s.has(version) }))
}

// ParseKnown reads a file of known signatures, which may be empty.
func ParseKnown(file string, r io.Reader) ([]Known, error) {
	var f struct {
		Format int     `yaml:"format"`
		Known  []Known `yaml:"known" short:"true"`
	}
	source, err := yamlfile.Read(file, r, &f)
	if err := cmp.Or(source.CheckFormat("known-signatures", f.Format, Format), err); err != nil && !errors.Is(err, yamlfile.ErrEmpty) {
		return nil, err
	}
	return f.Known, checkKnown(f.Known, source)
}

var signatureText = regexp.MustCompile(`^[^/\s*]+/[^/\s*]+/[^\s*]+$`)

func checkKnown(known []Known, source yamlfile.Source) error {
	for i, k := range known {
		// A file may be the bare list.
		path := fmt.Sprint(i)
		if source.Lines["known"] > 0 {
			path = "known." + path
		}
		key, name := "signature", string(k.Signature)
		if k.Fingerprint != "" {
			key, name = "fingerprint", string(k.Fingerprint)
		}
		if !signatureText.MatchString(name) {
			return source.ErrorAt(path+"."+key, fmt.Errorf("%q is not a %s: copy one from a report, as system/property/kind", name, key))
		}
		if !strings.HasPrefix(name, string(k.Signature)) {
			return source.ErrorAt(path+".fingerprint", fmt.Errorf("%s is not a fingerprint of the signature %s", name, k.Signature))
		}
		if strings.TrimSpace(k.Reason) == "" {
			return source.ErrorAt(path, fmt.Errorf(`%s has no "reason": say why it is known, or link to the bug`, name))
		}
	}
	return nil
}
