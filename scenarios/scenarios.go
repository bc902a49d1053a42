// Package scenarios holds the built-in scenarios and campaigns. They are ordinary
// files: no code knows their names or what they show.
package scenarios

import (
	"embed"
	"io/fs"
)

//go:embed *.yaml campaigns/*.yaml
var files embed.FS

// Files returns the scenarios, each as NAME.yaml, and the campaigns, each as
// campaigns/NAME.yaml.
func Files() fs.FS { return files }
