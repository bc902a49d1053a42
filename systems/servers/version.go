package servers

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/mod/semver"
)

// calendar matches the month of a version such as v21.03.0, whose zero semantic
// versioning forbids and upstream's tags need.
var calendar = regexp.MustCompile(`^(v[1-9]\d\.)0([1-9](\.|$))`)

// Normalize gives a version its one spelling: "3.5", "3.5.0" and "V3.5.0" are
// all "v3.5.0". A pre-release suffix, as in "v3.6.0-rc.1", is kept.
func Normalize(version string) (string, error) {
	v := strings.TrimSpace(version)
	if strings.HasPrefix(v, "v") || strings.HasPrefix(v, "V") {
		v = v[1:]
	}
	v = "v" + v
	canonical := semver.Canonical(semantic(v))
	// A bare "3" more likely means "some 3.x" than v3.0.0, so it is refused.
	if canonical == "" || !strings.Contains(v, ".") {
		return "", fmt.Errorf("%q is not a version: write one such as 3.5 or v3.5.21", version)
	}
	if calendar.MatchString(v) {
		canonical = strings.Replace(canonical, ".", ".0", 1)
	}
	return canonical, nil
}

// AtLeast reports whether a normalized version is the given release, one of its
// pre-releases, or later.
func AtLeast(version, release string) bool {
	version, _, _ = strings.Cut(version, "-")
	return semver.Compare(semantic(version), semantic(release)) >= 0
}

func semantic(version string) string { return calendar.ReplaceAllString(version, "$1$2") }

// OtherBuild is the suffix of a later build of the same version.
const OtherBuild = "-upgrade"

// Compare orders two normalized versions.
func Compare(a, b string) int {
	release := func(version string) string { return semantic(strings.TrimSuffix(version, OtherBuild)) }
	return cmp.Or(semver.Compare(release(a), release(b)), cmp.Compare(len(a), len(b)))
}

// MinorsApart counts the minor versions from one normalized version up to
// another: 1 from v3.5.21 to v3.6.0, and -1 back. A major version counts as a thousand.
func MinorsApart(from, to string) int {
	rank := func(version string) int {
		var major, minor int
		_, _ = fmt.Sscanf(version, "v%d.%d", &major, &minor) // it is normalized
		return 1000*major + minor
	}
	return rank(to) - rank(from)
}
