package custom

import (
	_ "embed" // for the starter
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems/custom/internal/composefile"
)

//go:embed starter.yaml
var starter string

// Starter returns a commented system file that runs as it is.
func Starter() string { return starter }

//go:embed starter_compose.yaml
var composeStarter string

// StarterFor returns a commented file that adds to a Compose file, and is to lie beside that.
func StarterFor(composeFile string) (string, error) {
	d, err := load(composeFile)
	if err == nil && (d.project == nil || d.servicesFile != composeFile || len(d.source.Lines) > 0) {
		err = fmt.Errorf("%s is no plain Compose file: it has no services, or has %s already", composeFile, extension)
	}
	// What is refused in one service is what "omit" in the new file is for.
	if err != nil && !errors.Is(err, composefile.ErrService) {
		return "", err
	}
	services := "a, b, c"
	if err == nil {
		services = strings.Join(d.roleNames(), ", ")
	}
	quoted, _ := json.Marshal(filepath.Base(composeFile)) // a string cannot fail
	return strings.NewReplacer("[COMPOSE_FILE]", "["+string(quoted)+"]", "COMPOSE_FILE", filepath.Base(composeFile), "SERVICES", services).Replace(composeStarter), nil
}

// Schema returns the JSON Schema of a system file.
func Schema() []byte {
	schema, _ := json.MarshalIndent(yamlfile.Shapes{}.Document("sunder system", reflect.TypeFor[file]()), "", "  ") // plain data cannot fail
	return schema
}
