package gitops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"vecsink/internal/limits"
	"vecsink/record"
)

// parseYAML returns a file's documents. Every scalar keeps its spelling, so a password
// such as 0123 or 1e3 stays as it was typed.
func parseYAML(data []byte) (documents []record.Value, err error) {
	const maxNodes = 1 << 18 // aliases can multiply them
	decoder, room := yaml.NewDecoder(bytes.NewReader(data)), maxNodes
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil && strings.Contains(err.Error(), "unknown anchor"): // the message would quote it
			return nil, errors.New("a value begins with * but names no anchor; put it in quotes")
		case err != nil:
			return nil, err
		}
		document, err := fromNode(node.Content[0], 0, &room)
		switch {
		case err != nil:
			return nil, err
		case document.Kind() == record.KindStruct:
			documents = append(documents, document)
		case !document.IsNull():
			return nil, fmt.Errorf("the document at line %d is not a map", node.Line)
		}
	}
}

func fromNode(node *yaml.Node, depth int, room *int) (record.Value, error) {
	*room--
	if *room < 0 || depth > limits.MaxDepth {
		return record.Value{}, errors.New("it is nested too deeply, or its aliases make it too large")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return fromNode(node.Alias, depth+1, room)
	case yaml.SequenceNode:
		items := make([]record.Value, len(node.Content))
		for i, item := range node.Content {
			var err error
			items[i], err = fromNode(item, depth+1, room)
			if err != nil {
				return record.Value{}, err
			}
		}
		return record.List(items), nil
	case yaml.MappingNode:
		return fromMapping(node, depth, room)
	default:
		if node.Tag == "!!null" {
			return record.Value{}, nil
		}
		if !strings.HasPrefix(node.Tag, "!!") { // a value that starts with "!" would silently lose its first word
			return record.Value{}, fmt.Errorf("the value at line %d begins with !; put it in quotes", node.Line)
		}
		return record.String(node.Value), nil
	}
}

func fromMapping(node *yaml.Node, depth int, room *int) (record.Value, error) {
	own, merged := map[string]record.Value{}, map[string]record.Value{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		value, err := fromNode(pair[1], depth+1, room)
		if _, twice := own[key.Value]; err == nil && (twice || key.Kind != yaml.ScalarNode) {
			err = fmt.Errorf("the key at line %d is repeated, or is not text", key.Line)
		}
		if err != nil {
			return value, err
		}
		if key.Tag != "!!merge" {
			own[key.Value] = value
			continue
		}
		for _, source := range slices.Backward(append([]record.Value{value}, value.Items()...)) {
			for _, f := range source.Fields() {
				merged[f.Name] = f.Value
			}
		}
	}
	maps.Copy(merged, own)
	fields := make([]record.Field, 0, len(merged))
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		fields = append(fields, record.Field{Name: name, Value: merged[name]})
	}
	return record.Struct(fields), nil
}
