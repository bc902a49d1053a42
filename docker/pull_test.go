package docker

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/client"

	"github.com/sunder-harness/sunder/cluster"
)

// standInRegistry serves one image, "server:1", on loopback, where the engine
// accepts plain HTTP. Unless the password is empty, it admits only ann.
func standInRegistry(t *testing.T, arch, password string) *httptest.Server {
	layer := layerOf(t, map[string]string{"pulled": "pull_test.go"})
	digest := func(b []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(b)) }
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(layer)
	must(t, errors.Join(err, w.Close()))
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`,
		arch, digest(layer))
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
		w.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
		if user, given, _ := r.BasicAuth(); password != "" && (user != "ann" || given != password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="stand-in"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, ok := content[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.Contains(r.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", manifestType)
		}
		w.Header().Set("Docker-Content-Digest", digest(body))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	}))
	t.Cleanup(server.Close)
	return server
}

// engineWithNoLogin keeps the developer's own credentials and keychain out of a test.
func engineWithNoLogin(t *testing.T) *client.Client {
	api := engine(t)
	t.Setenv("DOCKER_HOST", api.DaemonHost())
	configure(t, `{"auths": {"127.0.0.2:1": {}}}`)
	return api
}

func TestAnAbsentImageIsPulledOnce(t *testing.T) {
	api := engineWithNoLogin(t)
	registry := standInRegistry(t, runtime.GOARCH, "")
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

func TestAPrivateImageIsPulledWithTheUsersLogin(t *testing.T) {
	api := engineWithNoLogin(t)
	helpers := t.TempDir()
	t.Setenv("PATH", helpers+string(filepath.ListSeparator)+os.Getenv("PATH"))
	const standInHelper = "#!/bin/sh\nread server; [ $1 = get ] && echo '{\"Username\": \"ann\", \"Secret\": \"sesame\"}'"
	must(t, os.WriteFile(filepath.Join(helpers, "docker-credential-standin"), []byte(standInHelper), 0o700))
	stored := base64.StdEncoding.EncodeToString([]byte("ann:sesame"))
	for _, c := range []struct{ config, password, refusal string }{
		{config: `{"auths": {"SERVER": {"auth": "` + stored + `"}}}`, password: "sesame"},
		{config: `{"credHelpers": {"SERVER": "standin"}}`, password: "sesame"},
		{config: `{"credsStore": "standin"}`, password: "sesame"},
		{config: `{"credsStore": "not-installed"}`},
		{config: `{"auths": {"127.0.0.2:1": {"auth": "` + stored + `"}}}`, password: "sesame", refusal: "docker login"},
	} {
		server := standInRegistry(t, runtime.GOARCH, c.password).Listener.Addr().String()
		configure(t, strings.ReplaceAll(c.config, "SERVER", server))
		forgetImage(t, api, server+"/server:1")
		_, err := Inspect(t.Context(), server+"/server:1", nil)
		if c.refusal != "" {
			wantError(t, err, c.refusal)
		} else if err != nil {
			t.Errorf("%s: %v", c.config, err)
		}
	}
}

func TestAnImageForAnotherProcessorIsNamedAsOne(t *testing.T) {
	api := engineWithNoLogin(t)
	ref := standInRegistry(t, "s390x", "").Listener.Addr().String() + "/server:1"
	forgetImage(t, api, ref)
	var said string
	_, err := Inspect(t.Context(), ref, func(line string) { said = line })
	must(t, err)
	if !strings.Contains(said, "is for s390x, and the engine is "+runtime.GOARCH) {
		t.Errorf("the last line is %q", said)
	}
}
