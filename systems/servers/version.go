package servers

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"
)

// Normalize gives a version its one spelling: "3.5", "3.5.0" and "V3.5.0" are
// all "v3.5.0". A pre-release suffix, as in "v3.6.0-rc.1", is kept.
func Normalize(version string) (string, error) {
	v := strings.TrimSpace(version)
	if strings.HasPrefix(v, "v") || strings.HasPrefix(v, "V") {
		v = v[1:]
	}
	// A bare "3" more likely means "some 3.x" than v3.0.0, so it is refused.
	if canonical := semver.Canonical("v" + v); canonical != "" && strings.Contains(v, ".") {
		return canonical, nil
	}
	return "", fmt.Errorf("%q is not a version: write one such as 3.5 or v3.5.21", version)
}
