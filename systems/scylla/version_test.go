package scylla

import (
	"strings"
	"testing"
)

func TestAnEnterpriseReleaseCountsAsTheOneItIsBuiltOn(t *testing.T) {
	for _, c := range []struct {
		version, image       string
		group0, raftTopology bool
	}{
		{"v5.2.0-rc1", "scylladb/scylla:5.2.0-rc1", true, false},
		{"v2022.2.9", "scylladb/scylla-enterprise:2022.2.9", false, false},
		{"v2023.1.0", "scylladb/scylla-enterprise:2023.1.0", true, false},
		{"v2024.1.14", "scylladb/scylla-enterprise:2024.1.14", true, false},
		{"v2024.2.0", "scylladb/scylla-enterprise:2024.2.0", true, true},
		{"v2025.1.0", "scylladb/scylla:2025.1.0", true, true},
	} {
		got := c
		got.image, got.group0 = image(c.version), since(c.version, group0Release)
		got.raftTopology = !new(adapter).JoinsInTurn(c.version)
		if got != c {
			t.Errorf("got %+v, want %+v", got, c)
		}
		if keyspace := schema(c.version)[0]; strings.Contains(keyspace, "tablets") != c.raftTopology {
			t.Errorf("%s gets %s", c.version, keyspace)
		}
	}
}
