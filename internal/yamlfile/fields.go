package yamlfile

import (
	"reflect"
	"strings"
)

// Field is a struct's field as a key of the format.
type Field struct {
	Key string
	// Short marks the field that receives a bare value.
	Short bool
	// Empty is the field's tag of that name; see checkGiven.
	Empty string
	Value reflect.Value
}

// Fields lists the keys of a struct, those of embedded and inline structs included.
func Fields(v reflect.Value) []Field {
	var fields []Field
	for _, f := range reflect.VisibleFields(v.Type()) {
		switch key := f.Tag.Get("yaml"); key {
		case "", "-":
		case ",inline":
			fields = append(fields, Fields(v.FieldByIndex(f.Index))...)
		default:
			fields = append(fields, Field{key, f.Tag.Get("short") != "", f.Tag.Get("empty"), v.FieldByIndex(f.Index)})
		}
	}
	return fields
}

func fieldNamed(v reflect.Value, key string) (Field, bool) {
	for _, f := range Fields(v) {
		if f.Key == normalKey(key) {
			return f, true
		}
	}
	return Field{}, false
}

// Keys lists the names of [Fields].
func Keys(v reflect.Value) []string {
	var keys []string
	for _, f := range Fields(v) {
		keys = append(keys, f.Key)
	}
	return keys
}

func normalKey(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }
