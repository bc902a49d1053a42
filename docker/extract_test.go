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

func TestExtractFolderTakesWhatLiesDirectlyInIt(t *testing.T) {
	api, file, to := engine(t), filepath.Join(t.TempDir(), "library"), t.TempDir()
	must(t, os.WriteFile(file, []byte("the library"), 0o600))
	image := usersImage(t, api, map[string]string{"opt/db/lib/liba.so": file, "opt/db/lib/deeper/libb.so": file, "opt/db/other": file})
	must(t, dockerRuntime{}.ExtractFolder(t.Context(), image, "/opt/db/lib", to, nil))
	copied, err := os.ReadDir(to)
	must(t, err)
	content, err := os.ReadFile(filepath.Join(to, "liba.so"))
	if len(copied) != 1 || string(content) != "the library" {
		t.Errorf("got %v, and liba.so holds %q (%v)", copied, content, err)
	}
	wantError(t, dockerRuntime{}.ExtractFolder(t.Context(), image, "/absent", to, nil), "copying /absent out of the image")
}
