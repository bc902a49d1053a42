package docker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExtractFindsAProgramOnTheImagesPath(t *testing.T) {
	api, file := engine(t), filepath.Join(t.TempDir(), "server")
	must(t, os.WriteFile(file, []byte("the program"), 0o600))
	image := usersImage(t, api, map[string]string{"opt/db/server": file}, "ENV PATH=/bin:/opt/db")
	for _, program := range []string{"server", "/opt/db/server"} {
		var got strings.Builder
		must(t, dockerRuntime{}.Extract(t.Context(), image, program, &got, nil))
		if got.String() != "the program" {
			t.Errorf("%s: got %q", program, &got)
		}
	}
	wantError(t, dockerRuntime{}.Extract(t.Context(), image, "other", nil, nil), "has no other: looked at /bin/other, /opt/db/other")
	wantError(t, dockerRuntime{}.Extract(t.Context(), image, "/opt/db", nil, nil), "is not a file")
}
