// Package scenarios holds the built-in scenarios. They are ordinary scenario
// files: no code knows their names or what they show.
package scenarios

import (
	"embed"
	"io/fs"
)

//go:embed *.yaml
var files embed.FS

// Files returns the scenarios, each as NAME.yaml.
func Files() fs.FS { return files }
