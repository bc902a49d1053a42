package plan

import (
	"reflect"
	"strings"
)

// field is a struct's field as a key of the format.
type field struct {
	key   string
	short bool
	value reflect.Value
}

// fieldsOf lists the keys of a struct, those of embedded structs included.
func fieldsOf(v reflect.Value) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(v.Type()) {
		if key := f.Tag.Get("yaml"); key != "" && key != "-" {
			fields = append(fields, field{key, f.Tag.Get("short") != "", v.FieldByIndex(f.Index)})
		}
	}
	return fields
}

func fieldNamed(v reflect.Value, key string) (reflect.Value, bool) {
	for _, f := range fieldsOf(v) {
		if f.key == normalKey(key) {
			return f.value, true
		}
	}
	return reflect.Value{}, false
}

func keys(v reflect.Value) []string {
	var keys []string
	for _, f := range fieldsOf(v) {
		keys = append(keys, f.key)
	}
	return keys
}

func normalKey(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }
