package docker

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// standInRegistry serves one image, "server:1", on loopback, where the engine
// accepts plain HTTP.
func standInRegistry(t *testing.T, layer []byte) *httptest.Server {
	digest := func(b []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(b)) }
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(layer)
	must(t, errors.Join(err, w.Close()))
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`,
		runtime.GOARCH, digest(layer))
	const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.docker.container.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"application/vnd.docker.image.rootfs.diff.tar.gzip","size":%d,"digest":%q}]}`,
		manifestType, len(config), digest(config), zipped.Len(), digest(zipped.Bytes()))
	content := map[string][]byte{
		"/v2/":                   []byte("{}"),
		"/v2/server/manifests/1": manifest,
		"/v2/server/manifests/" + digest(manifest):   manifest,
		"/v2/server/blobs/" + digest(config):         config,
		"/v2/server/blobs/" + digest(zipped.Bytes()): zipped.Bytes(),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, ok := content[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.Contains(r.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", manifestType)
		}
		w.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
		w.Header().Set("Docker-Content-Digest", digest(body))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	}))
	t.Cleanup(server.Close)
	return server
}

func TestAnAbsentImageIsPulledOnce(t *testing.T) {
	api := engine(t)
	registry := standInRegistry(t, layerOf(t, map[string]string{"pulled": "pull_test.go"}))
	repository := registry.Listener.Addr().String() + "/server"

	absent := cluster.Spec{Run: unique(), Nodes: []string{"n1"}, Image: repository + ":2"}
	_, err := New().Create(t.Context(), absent)
	wantError(t, err, "pulling "+absent.Image)
	if left := thingsOf(t, api, absent.Run); len(left) > 0 {
		t.Errorf("a failed pull left %v", left)
	}

	var progress []string
	spec := cluster.Spec{Image: repository + ":1", Progress: func(line string) { progress = append(progress, line) }}
	forgetImage(t, api, spec.Image)
	r := create(t, spec)
	if !slices.Contains(progress, "pulling "+spec.Image) {
		t.Errorf("progress: %q", progress)
	}
	_, err = firstNode(t, r).ReadFile(t.Context(), "/pulled")
	must(t, err)

	progress = nil
	first, second := r.Slots()[0].Image, create(t, spec).Slots()[0].Image
	if !strings.HasPrefix(first, "sha256:") || second != first || len(progress) > 0 {
		t.Errorf("images %q and %q; the second run reported %q", first, second, progress)
	}
}
