package harness_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/etcd"
)

// onlyOnNodes is a stand-in for a Linux binary on a Mac: it fails anywhere but on a node.
const onlyOnNodes = `#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(void) {
	char host[256] = "";
	gethostname(host, sizeof host - 1);
	return strcmp(host, "n1") ? 126 : puts("%s") < 0;
}`

func TestABinaryThatTheControllerCannotRunIsAskedOnANode(t *testing.T) {
	for _, runtime := range []cluster.Runtime{local.New(), docker.New()} {
		t.Run(runtime.Name(), func(t *testing.T) {
			clustertest.Need(t, runtime)
			prepare := func(first, later string) (*harness.Job, error) {
				printing := func(text string) string {
					return testkit.Compile(t, t.TempDir(), "etcd", fmt.Sprintf(onlyOnNodes, text))
				}
				return harness.Prepare(&plan.Scenario{System: "etcd"}, harness.Options{
					Runtime: runtime, Systems: []systems.System{etcd.System()},
					Binaries: []harness.Binary{{Path: printing(first)}, {Name: harness.UpgradeBinary, Path: printing(later)}},
				})
			}
			job, err := prepare("etcd Version: 3.5.21", "etcd Version: 3.6.12")
			expect.NoError(t, err)
			if saved := string(job.Scenario.Marshal()); job.Scenario.Version != "v3.5.21" || !strings.Contains(saved, "v3.6.12") {
				t.Errorf("the plan does not go from v3.5.21 to v3.6.12:\n%s", saved)
			}
			_, err = prepare("etcd Version: 3.5.21", "usage: other")
			expect.Error(t, err, "prints no version: is it etcd?")
		})
	}
}
