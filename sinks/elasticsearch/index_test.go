package elasticsearch

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// A request that repeated an existing field without its options, or a nested one without its type, would be refused.
func TestAMappingChangeHoldsOnlyTheNewFields(t *testing.T) {
	parse := func(text string) *mapping {
		m := new(mapping)
		require.NoError(t, json.Unmarshal([]byte(text), m))
		return m
	}
	old := parse(`{"dynamic": true, "properties": {"title": {"type": "text"}, "maker": {"properties": {"name": {"type": "text"}}},
		"parts": {"type": "nested", "properties": {"n": {"type": "long"}}}}}`)
	const added = `{"properties": {"year": {"type": "long"}, "parts": {"type": "nested", "properties": {"size": {"properties": {"x": {"type": "double"}}}}}}}`
	got, err := json.Marshal(old.with(parse(added)).without(old))
	require.NoError(t, err)
	require.JSONEq(t, added, string(got))
}
