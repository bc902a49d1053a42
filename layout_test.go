package sunder_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/sunder-harness/sunder/"

// layers is the table in docs/architecture.md. A folder imports only those after it.
var layers = []string{"cmd", "scenarios", "harness", "results", "nemesis", "systems", "workloads", "checkers", "docker", "cluster", "history", "internal"}

func TestImportsPointDown(t *testing.T) {
	var files int
	err := filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		layer := layerOf(filepath.ToSlash(path))
		if layer == "examples" {
			return nil
		}
		if !slices.Contains(layers, layer) {
			t.Errorf("%s is in no layer", path)
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if why := forbidden(layer, imported); why != "" {
				t.Errorf("%s imports %s: %s", path, imported, why)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

// layerOf counts internal/LAYER as a part of that layer, which other layers may
// import and users may not.
func layerOf(path string) string {
	folders := strings.Split(path, "/")
	if len(folders) > 1 && folders[0] == "internal" && slices.Contains(layers, folders[1]) {
		return folders[1]
	}
	return folders[0]
}

func forbidden(layer, imported string) string {
	ours, isOurs := strings.CutPrefix(imported, module)
	target := layerOf(ours)
	switch {
	case strings.HasPrefix(imported, "github.com/docker/docker") && layer != "docker":
		return "only docker may use the Docker client"
	case !isOurs || target == layer:
	case layer == "history":
		return "history imports nothing of ours"
	case slices.Index(layers, target) < slices.Index(layers, layer):
		return "imports point down the table"
	case layer == "checkers" && (target == "cluster" || target == "docker"):
		return "checkers do no I/O"
	}
	return ""
}
