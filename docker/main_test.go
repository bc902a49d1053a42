package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"go.uber.org/zap/zaptest"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
)

func TestMain(m *testing.M) {
	cluster.Main()
	if run := os.Getenv(doomedRunVariable); run != "" {
		standInController(run)
	}
	os.Exit(m.Run())
}

func TestConformance(t *testing.T) { clustertest.Conformance(t, New()) }

func BenchmarkLinks(b *testing.B) { clustertest.Benchmark(b, New()) }

var must, wantError = expect.NoError, expect.Error

// unique keeps a test's things apart from all others on a shared engine.
func unique() string { return "test-" + strings.ToLower(rand.Text()[:8]) }

func engine(t *testing.T) *client.Client {
	t.Helper()
	clustertest.Need(t, New())
	api, err := connect(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = api.Close() })
	return api
}

// create makes a run, of one node unless spec names some.
func create(t *testing.T, spec cluster.Spec) *run {
	t.Helper()
	spec.Run, spec.Log = unique(), zaptest.NewLogger(t)
	if spec.Nodes == nil {
		spec.Nodes = []string{"n1"}
	}
	network, err := New().Create(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() { must(t, network.Close(context.Background())) })
	return network.(*run)
}

func firstNode(t *testing.T, r *run) *cluster.Node {
	t.Helper()
	node, err := cluster.Connect(t.Context(), r.Slots()[0], false, cluster.Hooks{})
	must(t, err)
	t.Cleanup(func() { _ = node.Close() })
	return node
}

func wantOutput(t *testing.T, node *cluster.Node, program, want string) {
	t.Helper()
	out, err := node.Run(t.Context(), cluster.Process{Path: program})
	if err != nil || out.Code != 0 || string(out.Stdout) != want {
		t.Errorf("%s: %v, exit %d, stdout %q, stderr %q; want %q", program, err, out.Code, out.Stdout, out.Stderr, want)
	}
}

func thingsOf(t *testing.T, api *client.Client, run string) []thing {
	t.Helper()
	things, err := listThings(t.Context(), api, labelRun+"="+run)
	must(t, err)
	return things
}

var compile = testkit.Compile

// layerOf is an image layer of this machine's files, by their names in the image.
// No two are alike, so no two tests share an image.
func layerOf(t *testing.T, files map[string]string) []byte {
	t.Helper()
	var layer bytes.Buffer
	w := tar.NewWriter(&layer)
	must(t, w.WriteHeader(&tar.Header{Name: unique(), Mode: 0o644}))
	for name, source := range files {
		content, err := os.ReadFile(source)
		must(t, err)
		must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err = w.Write(content)
		must(t, err)
	}
	must(t, w.Close())
	return layer.Bytes()
}

// usersImage makes an image that is not sunder's. Changes are Dockerfile instructions.
func usersImage(t *testing.T, api *client.Client, files map[string]string, changes ...string) string {
	t.Helper()
	name := unique()
	source := image.ImportSource{Source: bytes.NewReader(layerOf(t, files)), SourceName: "-"}
	reply, err := api.ImageImport(t.Context(), source, name, image.ImportOptions{Changes: changes})
	must(t, err)
	must(t, follow(reply, func(message) {}))
	forgetImage(t, api, name)
	return name
}

// forgetImage removes an image after the runs that are created later have ended.
func forgetImage(t *testing.T, api *client.Client, name string) {
	t.Cleanup(func() { _, _ = api.ImageRemove(context.Background(), name, image.RemoveOptions{}) })
}
