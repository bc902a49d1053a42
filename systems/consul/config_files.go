package consul

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/parser"
	"github.com/hashicorp/hcl/hcl/scanner"
	"github.com/hashicorp/hcl/hcl/token"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

// readFiles reads a file, or a folder as -config-dir does.
func readFiles(path string) (files []settings.File, _ error) {
	if path == "" {
		return nil, nil
	}
	paths := []string{path}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		paths = nil
		for _, entry := range entries {
			name := filepath.Join(path, entry.Name())
			if info, err := os.Stat(name); (err != nil || !info.IsDir()) && slices.Contains([]string{".hcl", ".json"}, filepath.Ext(name)) {
				paths = append(paths, name)
			}
		}
	}
	for i, name := range paths {
		file, err := settings.Read(name, parse)
		// Packages install an empty consul.hcl.
		if errors.Is(err, yamlfile.ErrEmpty) && name != path {
			continue
		}
		if err != nil {
			return nil, err
		}
		// The number keeps their order, and a.hcl apart from a.hcl.json.
		file.Name = fmt.Sprintf("%03d-%s", i+1, file.Name)
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no .hcl or .json file with anything in it", path)
	}
	return files, nil
}

// parse uses the first version of HCL, as Consul does.
func parse(text []byte) (settings.Tree, error) {
	if trimmed := strings.TrimSpace(string(text)); trimmed[0] == '{' || trimmed[0] == '[' {
		return settings.FromJSON(text)
	}
	if err := checkDepth(text); err != nil {
		return nil, err
	}
	var tree map[string]any
	if err := hcl.Unmarshal(text, &tree); err != nil {
		// The parser's own words would quote the file.
		if at := new(parser.PosError); errors.As(err, &at) && at.Pos.Line > 0 {
			return nil, fmt.Errorf("line %d, column %d: not valid HCL; consul validate says why", at.Pos.Line, at.Pos.Column)
		}
		return nil, errors.New("not valid HCL; consul validate says why")
	}
	data, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	return settings.FromJSON(data)
}

// checkDepth comes before the HCL parser, which takes minutes over a few thousand brackets.
func checkDepth(text []byte) error {
	tokens := scanner.New(text)
	tokens.Error = func(token.Pos, string) {} // the parser reports these
	// Each label of a block is a level too. open has the depth inside each bracket that is open.
	open, labels := []int{0}, 0
	for t := tokens.Scan(); t.Type != token.EOF; t = tokens.Scan() {
		switch t.Type {
		case token.IDENT, token.STRING:
			labels++
			continue
		case token.COMMENT:
			continue
		case token.LBRACE, token.LBRACK:
			open = append(open, open[len(open)-1]+max(1, labels))
		case token.RBRACE, token.RBRACK:
			open = open[:max(1, len(open)-1)]
		}
		labels = 0
		if open[len(open)-1] > settings.MaxDepth {
			return fmt.Errorf("line %d: %w", t.Pos.Line, settings.ErrTooDeep)
		}
	}
	return nil
}
