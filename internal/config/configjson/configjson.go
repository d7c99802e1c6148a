// Package configjson reads connector configs from JSON, as Connect takes them.
package configjson

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// Object reads a JSON object. Its errors quote no value, as that may be a secret.
func Object(data []byte) (record.Value, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return record.Value{}, errors.New("it is empty, and a JSON object is needed")
	}
	if !utf8.Valid(data) {
		return record.Value{}, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	v, err := new(jsonvalue.Decoder).Decode(data)
	if err != nil {
		return v, jsonvalue.Explain(data, err)
	}
	if v.Kind() != record.KindStruct {
		return v, fmt.Errorf("it is JSON of the kind %s, and an object is needed", v.Kind())
	}
	return v, nil
}

// Patch returns an object's members as text, and nil for a null. Booleans and numbers
// keep their spelling, and a list of them is joined with commas.
func Patch(object record.Value) (map[string]*string, []*connector.Fault) {
	values := make(map[string]*string, object.Len())
	var faults []*connector.Fault
	for _, f := range object.Fields() {
		items := []record.Value{f.Value}
		if f.Value.Kind() == record.KindList {
			items = f.Value.Items()
		}
		texts := make([]string, len(items))
		for i, item := range items {
			if kind := item.Kind(); kind == record.KindStruct || kind == record.KindList {
				faults = append(faults, &connector.Fault{Key: f.Name, Message: "a value is text, a number or a boolean; write nested keys with dots"})
				break
			}
			texts[i] = item.Literal()
		}
		values[f.Name] = nil
		if !f.Value.IsNull() {
			values[f.Name] = new(strings.Join(texts, ","))
		}
	}
	return values, faults
}

// Flat is Patch for a whole config, in which a null is a fault.
func Flat(object record.Value) (map[string]string, []*connector.Fault) {
	values, faults := Patch(object)
	config := make(map[string]string, len(values))
	for _, f := range object.Fields() {
		if value := values[f.Name]; value != nil {
			config[f.Name] = *value
		} else {
			faults = append(faults, &connector.Fault{Key: f.Name, Message: "null is not a value; leave the key out"})
		}
	}
	return config, faults
}
