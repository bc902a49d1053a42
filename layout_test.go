package sunder_test

import (
	"cmp"
	"go/ast"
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
			if why := cmp.Or(forbidden(layer, imported), forbiddenInNemesis(filepath.ToSlash(path), imported)); why != "" {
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

// nemesisLayers are the packages in nemesis/internal. Each imports only those after it.
var nemesisLayers = []string{"verbs", "members", "steps", "nodes", "board", "agent", "ability", "quantity"}

func forbiddenInNemesis(path, imported string) string {
	const root = "nemesis/internal/"
	from, isInternal := strings.CutPrefix(path, root)
	if !isInternal {
		return ""
	}
	rank := func(path string) int { return slices.Index(nemesisLayers, strings.Split(path, "/")[0]) }
	to, toInternal := strings.CutPrefix(imported, module+root)
	switch {
	case rank(from) < 0:
		return "it is in no layer of the nemesis"
	case toInternal && rank(to) < rank(from):
		return "within the nemesis, imports go from verbs to members to steps to nodes"
	}
	return ""
}

// A checker or a page that knew verbs by name would misjudge each new one.
func TestCheckersAndPagesGoByEffectsAndNotByVerbs(t *testing.T) {
	isVerb := func(e ast.Expr) bool {
		field, ok := e.(*ast.SelectorExpr)
		return ok && field.Sel.Name == "Verb"
	}
	isEmpty := func(e ast.Expr) bool {
		literal, ok := e.(*ast.BasicLit)
		return ok && literal.Value == `""`
	}
	for _, dir := range []string{"checkers", "internal/checkers", "results"} {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			files := token.NewFileSet()
			file, err := parser.ParseFile(files, path, nil, 0)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				compares := false
				switch n := node.(type) {
				case *ast.BinaryExpr:
					compares = (n.Op == token.EQL || n.Op == token.NEQ) && (isVerb(n.X) && !isEmpty(n.Y) || isVerb(n.Y))
				case *ast.SwitchStmt:
					compares = isVerb(n.Tag)
				}
				if compares {
					t.Errorf("%s goes by a verb's name: use Step.Does", files.Position(node.Pos()))
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}
