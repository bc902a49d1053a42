package settings

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// MaxDepth is far beyond any real configuration. The work on a file grows with the square of its depth.
const MaxDepth = 64

// ErrTooDeep refuses a file that is beyond MaxDepth.
var ErrTooDeep = fmt.Errorf("the file nests deeper than %d levels", MaxDepth)

// Read reads one file, whichever editor saved it.
func Read(path string, parse func(text []byte) (Tree, error)) (File, error) {
	source, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer func() { _ = source.Close() }()
	f := File{Name: strings.TrimSuffix(filepath.Base(path), ".json") + ".json"}
	text, err := yamlfile.Text(source)
	switch {
	case err != nil:
	case strings.TrimSpace(text) == "":
		// A failed copy must not pass for a test of the user's settings.
		err = yamlfile.ErrEmpty
	default:
		f.Tree, err = parse([]byte(text))
	}
	if err == nil && deeperThan(map[string]any(f.Tree), MaxDepth) {
		err = ErrTooDeep
	}
	if err != nil {
		return f, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func deeperThan(value any, levels int) bool {
	var children []any
	switch v := value.(type) {
	case map[string]any:
		children = slices.Collect(maps.Values(v))
	case []any:
		children = v
	default:
		return false
	}
	return levels == 0 || slices.ContainsFunc(children, func(child any) bool { return deeperThan(child, levels-1) })
}

// Unquoting cuts a parser's message off where it begins to quote the file. A
// file that cannot be parsed cannot be searched for its secrets.
func Unquoting(message string) error {
	if i := strings.IndexAny(message, "'\"`"); i >= 0 {
		message = message[:i]
	}
	return errors.New(strings.TrimRight(message, ": "))
}
