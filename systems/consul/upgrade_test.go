package consul

import "testing"

func TestAnUpgradeCrossesAtMostTwoReleases(t *testing.T) {
	for _, c := range []struct {
		from, to string
		allowed  bool
	}{
		{"v1.9.5", "v1.11.1", true},
		{"v1.9.5", "v1.12.0", false},
		{"v1.22.0", "v2.0.0", true},
		{"v1.22.3", "v2.1.0-rc1", true},
		{"v1.21.7", "v2.0.1", true},
		{"v1.20.0", "v2.0.0", false},
		{"v1.22.0", "v2.2.0", false},
		{"v2.0.0", "v2.2.0", true},
	} {
		if _, err := upgrade(c.from, c.to); (err == nil) != c.allowed {
			t.Errorf("%s to %s: %v", c.from, c.to, err)
		}
	}
}
