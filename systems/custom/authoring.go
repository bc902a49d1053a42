package custom

import (
	_ "embed" // for the starter
	"encoding/json"
	"reflect"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

//go:embed starter.yaml
var starter string

// Starter returns a commented system file that runs as it is.
func Starter() string { return starter }

// Schema returns the JSON Schema of a system file.
func Schema() []byte {
	schema, _ := json.MarshalIndent(yamlfile.Shapes{}.Document("sunder system", reflect.TypeFor[file]()), "", "  ") // plain data cannot fail
	return schema
}
