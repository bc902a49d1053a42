package cli

import (
	"encoding/json"
	"reflect"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/custom"
)

func (s *session) schemaCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "schema",
		Usage:     "print the JSON Schema of a scenario, system or campaign file, for an editor",
		ArgsUsage: "scenario|system|campaign",
		Description: `Name it in a file's first line: # yaml-language-server: $schema=scenario.schema.json

sunder schema scenario > scenario.schema.json`,
		Action: func(c *urfave.Context) error {
			if err := arguments(c, 1, 1); err != nil {
				return err
			}
			found, err := nearest.Find("kind of file", c.Args().First(), s.schemas(), func(s schema) string { return s.of })
			if err == nil {
				s.print(string(found.text) + "\n")
			}
			return err
		},
	}
}

type schema struct {
	of   string
	text []byte
}

// schemas are made from the types that the files are read into.
func (p Program) schemas() []schema {
	shapes := yamlfile.Shapes{
		reflect.TypeFor[plan.Step](): func() *yamlfile.Schema { return &yamlfile.Schema{Ref: "#/definitions/step"} },
		reflect.TypeFor[plan.Nodes](): func() *yamlfile.Schema {
			return &yamlfile.Schema{Type: []string{"integer", "string", "object"}, Additional: &yamlfile.Schema{Type: []string{"integer"}}}
		},
	}
	step, _ := shapes.Object(reflect.TypeFor[plan.Step]())
	bare := &yamlfile.Schema{}
	for _, kind := range nemesis.Kinds(p.OwnFaults...) {
		args := shapes.Of(reflect.TypeOf(kind.New()))
		args.Description, step.Properties[kind.Verb], bare.Enum = kind.Doc, args, append(bare.Enum, kind.Verb)
	}
	scenario := shapes.Document("sunder scenario", reflect.TypeFor[plan.Scenario]())
	scenario.Definitions = map[string]*yamlfile.Schema{"step": {AnyOf: []*yamlfile.Schema{step, bare}}}
	text := func(s *yamlfile.Schema) []byte {
		data, _ := json.MarshalIndent(s, "", "  ") // plain data cannot fail
		return data
	}
	return []schema{
		{"scenario", text(scenario)},
		{"system", custom.Schema()},
		{"campaign", text(shapes.Document("sunder campaign", reflect.TypeFor[campaign.File]()))},
	}
}
