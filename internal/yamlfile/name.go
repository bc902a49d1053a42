package yamlfile

import (
	"path/filepath"
	"strings"
)

// IsFile reports whether a name is that of a YAML file, and not of something built in.
func IsFile(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}
