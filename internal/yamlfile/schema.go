package yamlfile

import (
	"encoding"
	"reflect"
	"strings"
)

// Schema is as much of JSON Schema as these files need.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Additional  *Schema            `json:"additionalProperties,omitempty"`
	Not         *Schema            `json:"not,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// Shapes describes the types that a Reader reads, which tags cannot.
type Shapes map[reflect.Type]func() *Schema

// Document returns the schema of a whole file.
func (s Shapes) Document(title string, t reflect.Type) *Schema {
	root := s.Of(t)
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", title
	return root
}

// Of describes what Read takes for a type, case by case as the decoder does.
// Keys are described in their usual spelling only.
func (s Shapes) Of(t reflect.Type) *Schema {
	scalar := &Schema{Type: []string{"string", "number", "boolean"}}
	switch {
	case s[t] != nil:
		return s[t]()
	case t == reflect.TypeFor[Settings]():
		return &Schema{Type: []string{"object"}}
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return scalar
	}
	switch t.Kind() {
	case reflect.Pointer:
		return s.Of(t.Elem())
	case reflect.Struct:
		whole, short := s.Object(t)
		if short == nil {
			return whole
		}
		return &Schema{AnyOf: []*Schema{whole, short}}
	case reflect.Map:
		return &Schema{Type: []string{"object"}, Additional: s.Of(t.Elem())}
	case reflect.Slice:
		item := s.Of(t.Elem())
		return &Schema{AnyOf: []*Schema{{Type: []string{"array"}, Items: item}, item}}
	case reflect.String:
		return scalar
	case reflect.Bool:
		return &Schema{Type: []string{"boolean"}}
	case reflect.Float32, reflect.Float64:
		return &Schema{Type: []string{"number"}}
	}
	return &Schema{Type: []string{"integer"}}
}

// Object describes a struct as a mapping, and as a bare value if it can be one.
// A field's doc tag is its description, and its enum tag lists its values.
func (s Shapes) Object(t reflect.Type) (whole, short *Schema) {
	whole = &Schema{Type: []string{"object", "null"}, Properties: map[string]*Schema{}, Additional: &Schema{Not: &Schema{}}}
	for _, f := range reflect.VisibleFields(t) {
		key := f.Tag.Get("yaml")
		if key == "" || key == "-" {
			continue
		}
		field := s.Of(f.Type)
		field.Description = f.Tag.Get("doc")
		if f.Tag.Get("enum") != "" {
			field.Enum = strings.Split(f.Tag.Get("enum"), ",")
		}
		whole.Properties[key] = field
		if f.Tag.Get("short") != "" {
			short = field
		}
	}
	return whole, short
}
