//go:build linux

package harness_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/etcd"
)

const disguiseEnv = "SUNDER_TEST_DISGUISE"

// The test binary is also the process that defeats a node's partitions.
func init() {
	if os.Getenv(disguiseEnv) != "" {
		fmt.Println("disguised:", disguise())
		time.Sleep(10 * time.Minute)
		os.Exit(1)
	}
}

// disguise gives packets another source address just while sunder's rules look
// at them, in the node's own network namespace.
func disguise() error {
	const sourceOffset = 12
	c := &nftables.Conn{}
	table := c.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "disguise"})
	for _, priority := range []nftables.ChainPriority{-1, 1} {
		chain := c.AddChain(&nftables.Chain{
			Name: fmt.Sprint("at", priority), Table: table,
			Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookInput, Priority: &priority,
		})
		c.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: []expr.Any{
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: sourceOffset, Len: 4},
			&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: []byte{255, 255, 255, 255}, Xor: []byte{0, 1, 0, 0}},
			&expr.Payload{OperationType: expr.PayloadWrite, SourceRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: sourceOffset, Len: 4},
		}})
	}
	return c.Flush()
}

type disguised struct{ systems.Adapter }

func (d disguised) Launch(l systems.Launch) (systems.Setup, error) {
	setup, err := d.Adapter.Launch(l)
	setup.Processes = append(setup.Processes, cluster.Process{Name: "disguise", Path: l.Program("disguise"), Env: []string{disguiseEnv + "=1"}})
	return setup, err
}

func TestAFaultThatDoesNotTakeEffectIsAnError(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	system := etcd.System()
	system.Programs = append(system.Programs, systems.Program{Name: "disguise"})
	system.Configure = func(c systems.Config) (systems.Adapter, error) {
		adapter, err := etcd.System().Configure(c)
		return disguised{adapter}, err
	}
	r, h := run(t, `
system: etcd
boot: [n2, n3]
steps:
  - start: n1
  - {partition: n1, when: {log: "disguised: <nil>", on: n1}}
`, harness.Options{Systems: []systems.System{system}, Binaries: []harness.Binary{{Name: "disguise", Path: self}}})
	wantExit(t, r, 4, "did not take effect")
	if cut := steps(h, "partition")[0].Step; cut.Outcome == history.OK || cut.Probe != "" {
		t.Errorf("the partition is recorded as %+v", cut)
	}
}
