package scylla

import (
	"cmp"
	"strings"

	"golang.org/x/mod/semver"
)

// The releases that changed something for the adapter.
const (
	// group0Release also gave a successor a host ID of its own.
	group0Release = "v5.2"
	// repairingRelease moves data by repair in every change of membership.
	repairingRelease = "v5.4"
	// raftTopologyRelease also brought tablets, and an endpoint that names the leader.
	raftTopologyRelease = "v6.0"
	// chosenVotersRelease lets the cluster decide which members vote.
	chosenVotersRelease = "v2025.2"
	// raftOnlyRelease ignores the option that forces gossip topology.
	raftOnlyRelease = "v2026.2"
)

// builtOn gives the open-source release behind each enterprise one.
var builtOn = map[string]string{
	"v2022.1": "v5.0",
	"v2022.2": "v5.1",
	"v2023.1": "v5.2",
	"v2024.1": "v5.4",
	"v2024.2": "v6.0",
}

// since reports whether a version has the features of a release. A release
// candidate counts as its release.
func since(version, release string) bool {
	line := semver.MajorMinor(version)
	return semver.Compare(cmp.Or(builtOn[line], line), release) >= 0
}

// image names upstream's image of a version. The enterprise edition had a
// repository of its own.
func image(version string) string {
	repository := "scylladb/scylla"
	if builtOn[semver.MajorMinor(version)] != "" {
		repository += "-enterprise"
	}
	return repository + ":" + strings.TrimPrefix(version, "v")
}
