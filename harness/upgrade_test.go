package harness_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

func TestEtcdGoesUpAndBackAndNewcomersFollow(t *testing.T) {
	t.Parallel()
	r, h := run(t, `
system: etcd
version: 3.6.12
rate: 30
max-outage: 20s
steps:
  - upgrade: 3.7.4
  - {downgrade: 3.6.12, when: {views: settled}}
  - {upgrade: {to: 3.7.4, count: 2}, when: {views: settled}}
  - {replace: n1, when: {views: settled}}
  - {upgrade: 3.7.4, when: {views: settled}}
`, harness.Options{})
	wantClean(t, r, h)
	for node, want := range map[string]string{"n2": "v3.6.12 v3.7.4 v3.6.12 v3.7.4", "n4": "v3.7.4", "n5": "v3.7.4"} {
		var ran []string
		for _, id := range identities(h, node) {
			ran = append(ran, id.Version)
		}
		if got := strings.Join(slices.Compact(ran), " "); got != want {
			t.Errorf("%s ran %s, want %s", node, got, want)
		}
	}
}

func TestTheFinalHealFinishesADowngrade(t *testing.T) {
	t.Parallel()
	r, h := run(t, `
system: etcd
version: 3.7.4
rate: 30
steps:
  - downgrade: {to: 3.6.12, count: 1}
`, harness.Options{})
	wantClean(t, r, h)
	for _, node := range []string{"n1", "n2", "n3", "n4"} {
		if ran := identities(h, node); len(ran) == 0 || ran[len(ran)-1].Version != "v3.6.12" {
			t.Errorf("%s does not end on v3.6.12: %+v", node, ran)
		}
	}
}

func TestAnUpgradeBecomesStepsOrIsRefused(t *testing.T) {
	for scenario, want := range map[string]string{
		"{system: etcd, version: 3.5.21, upgrade-to: 3.6.12}":                           "upgrade downgrade upgrade upgrade downgrade downgrade upgrade",
		"{system: etcd, version: 3.4.37, upgrade-to: 3.5.21}":                           "upgrade downgrade upgrade upgrade",
		"{system: consul, version: 1.9.5, upgrade-to: 1.11.1}":                          "upgrade upgrade upgrade",
		"{system: etcd, version: 3.6.12, upgrade-to: 3.7.4, steps: [kill: n1]}":         "upgrade wait kill heal upgrade",
		"{system: etcd, version: 3.6.12, upgrade-to: 3.7.4, steps: [upgrade: 3.7.4]}":   "upgrade",
		"{system: etcd, version: 3.5.21, upgrade-to: 3.6.12, steps: [upgrade: 3.6.11]}": "the steps change to v3.6.11 themselves",
		"{system: etcd, version: 3.5.21, upgrade-to: 3.7.4}":                            "one minor version at a time",
		"{system: consul, version: 1.9.5, upgrade-to: 1.14.3}":                          "at most two releases",
		"{system: etcd, upgrade-to: 3.7.4}":                                             "starts on v3.7.4 already",
		"{system: etcd, upgrade-to: 3.6.12}":                                            "is older than v3.7.4",
		"{system: etcd, upgrade-to: /bin/true}":                                         "only sunder run --upgrade-to takes a binary",
		"{system: etcd, max-outage: 1s, workload: none}":                                "no workload",
	} {
		sc, err := plan.Parse("test.yaml", strings.NewReader(scenario), nemesis.Kinds())
		if err != nil {
			t.Fatal(err)
		}
		job, err := harness.Prepare(sc, harness.Options{Runtime: local.New(), Systems: []systems.System{etcd.System(), consul.System()}})
		if err != nil {
			if !strings.Contains(err.Error(), want) || strings.HasPrefix(want, "upgrade") {
				t.Errorf("%s: got %v, want %s", scenario, err, want)
			}
			continue
		}
		var verbs []string
		for _, step := range job.Scenario.Steps {
			verbs = append(verbs, step.Verb)
		}
		if got := strings.Join(verbs, " "); got != want || job.Scenario.UpgradeTo != "" {
			t.Errorf("%s: got %s, want %s:\n%s", scenario, got, want, job.Scenario.Marshal())
		}
	}
}
