package transforms

import (
	"strings"

	"vecsink/record"
)

// A cache that reaches maxCacheEntries is emptied. With maxCachedText, that bounds
// its memory where topics, names or schemas never repeat.
const (
	maxCacheEntries = 4096
	maxCachedText   = 512
)

func remember[K comparable, V any](cache *map[K]V, key K, value V) {
	if *cache == nil || len(*cache) >= maxCacheEntries {
		*cache = map[K]V{}
	}
	(*cache)[key] = value
}

// A textCache remembers what compute gives for one or two texts.
type textCache[V any] struct {
	// compute gets copies, so its result keeps no message in memory.
	compute func(a, b string) V
	results map[[2]string]V
}

func (c *textCache[V]) get(a, b string) V {
	result, ok := c.results[[2]string{a, b}]
	if !ok {
		key := [2]string{strings.Clone(a), strings.Clone(b)}
		result = c.compute(key[0], key[1])
		if len(a)+len(b) <= maxCachedText {
			remember(&c.results, key, result)
		}
	}
	return result
}

// A schemaCache remembers the schema that derive makes of another.
type schemaCache struct {
	derive  func(*record.Schema) *record.Schema
	derived map[*record.Schema]*record.Schema
}

// get returns nil for nil: schemaless data stays so.
func (c *schemaCache) get(s *record.Schema) *record.Schema {
	if s == nil {
		return nil
	}
	derived, ok := c.derived[s]
	if !ok {
		derived = c.derive(s)
		remember(&c.derived, s, derived)
	}
	return derived
}

// apply returns v with the schema derived from its own.
func (c *schemaCache) apply(v record.Value) record.Value { return v.WithSchema(c.get(v.Schema())) }
