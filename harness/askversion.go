package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// asker returns what a binary prints about its version. An error means that it could not be run to a good end.
type asker func(systems.Program, servers.Binary) ([]byte, error)

// askHere runs the binary on the controller.
func askHere(ctx context.Context, p systems.Program, b servers.Binary) ([]byte, error) {
	if len(p.VersionArgs) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	return exec.CommandContext(ctx, b.Path, p.VersionArgs...).CombinedOutput()
}

// nodeAnswers maps an answerKey to what the binary printed on a node. They are kept
// for the life of the program, since a campaign prepares thousands of jobs.
var nodeAnswers sync.Map

type answerKey struct{ runtime, image, digest, args string }

// askAnywhere turns to an idle node for a binary that the controller cannot run,
// as a Mac cannot run any, and Linux none whose libraries are only in the nodes' image.
func (o Options) askAnywhere(ctx context.Context, p systems.Program, b servers.Binary) ([]byte, error) {
	output, err := askHere(ctx, p, b)
	// Nodes that were made ahead serve one run, and asking would use them up.
	if err == nil || versionIn(output) != "" || o.Runtime == nil || o.Stock != nil {
		return output, err
	}
	key := answerKey{o.Runtime.Name(), o.Image, b.Digest, strings.Join(p.VersionArgs, " ")}
	if known, ok := nodeAnswers.Load(key); ok {
		return known.([]byte), nil
	}
	output, err = o.askOnNode(ctx, p, b)
	if err != nil {
		return nil, fmt.Errorf("on a node of the %s runtime: %w", key.runtime, err)
	}
	nodeAnswers.Store(key, output)
	return output, nil
}

func (o Options) askOnNode(ctx context.Context, p systems.Program, b servers.Binary) (_ []byte, err error) {
	network, err := o.Runtime.Create(ctx, cluster.Spec{
		Run: "version-" + strings.ToLower(rand.Text()[:8]), Nodes: []string{"n1"}, Image: o.Image, Agent: o.Agent, Progress: o.tell,
		Programs: []cluster.Program{{Name: p.Name, Path: b.Path, Digest: b.Digest}},
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, network.Close(context.WithoutCancel(ctx))) }()
	node, err := cluster.Connect(ctx, network.Slots()[0], false, cluster.Hooks{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = node.Close() }()
	limited, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	output, err := node.Run(limited, cluster.Process{Name: p.Name, Path: path.Join(node.ProgramDir, p.Name), Args: p.VersionArgs})
	return append(output.Stdout, output.Stderr...), err
}
