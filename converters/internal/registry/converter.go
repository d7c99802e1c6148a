// Package registry is what the Avro, Protobuf and JSON Schema converters share: the
// framing that names a record's schema, the client that fetches it, and the cache.
package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"vecsink/connector"
	"vecsink/internal/limits"
	"vecsink/record"
)

// A Schema is a schema's text with everything that it refers to.
type Schema struct {
	Text string
	// References has the indirect ones too, each before those that need it.
	References []Reference
}

// A Reference is another schema, under the name by which it is imported.
type Reference struct{ Name, Text string }

// A Decoder reads the payloads of one schema, one at a time.
type Decoder interface {
	// Decode returns a value that may point into payload. Only Protobuf has indexes.
	Decode(payload []byte, indexes []int) (record.Value, error)
}

// NewConverter returns a converter for one format, from a config of [Keys]. It does no I/O.
func NewConverter(config connector.Config, format sr.SchemaType, compile func(Schema) (Decoder, error)) (connector.Converter, error) {
	access := clientConfig{config}
	faults := []error{checkCredentials(access), tlsPrefix.Check(config)}
	if access.Has(proxyHostKey) && access.Int(proxyPortKey) <= 0 {
		faults = append(faults, connector.Faultf(proxyPortKey, "a port is required with %s", proxyHostKey))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return &converter{config: config, format: format, compile: compile, cache: map[schemaUse]compiled{}}, nil
}

type converter struct {
	config  connector.Config
	format  sr.SchemaType
	compile func(Schema) (Decoder, error)

	client *client // nil until the first fetch
	cache  map[schemaUse]compiled
}

// A schemaUse is a schema ID in the keys or values of one topic. In another topic the same number
// may name a schema of another context.
type schemaUse struct {
	id    schemaID
	topic string
	part  connector.Part
}

// subject returns the subject under which to look the ID up, or "" to look it up by number alone.
func (c *converter) subject(u schemaUse) string {
	if u.id.guid != "" || u.topic == "" || strings.HasSuffix(c.config.String(subjectKeys[u.part]), "RecordNameStrategy") {
		return ""
	}
	return fmt.Sprintf("%s-%s", u.topic, u.part)
}

// compiled is the cached result of fetching and compiling a schema, which never changes. An ID that
// the registry lacks is not cached, since it may be assigned later.
type compiled struct {
	format  sr.SchemaType
	decoder Decoder // nil for another format, or with err
	err     error
}

func (c *converter) Convert(ctx context.Context, m *record.Message, part connector.Part) (record.Value, error) {
	f, ok := readFrame(m, part)
	if !ok {
		return record.Value{}, f.errUnframed(part)
	}
	schema, err := c.lookup(ctx, schemaUse{f.id, m.Topic, part})
	switch {
	case errors.Is(err, errNotFound):
		return record.Value{}, fmt.Errorf("schema ID %s: %w; either %s is not the producer's registry, or the %s only looks framed and %s",
			f.id, err, urlKey, part, probably(part, plainConverterFor(f.data)))
	case err != nil:
		return record.Value{}, fmt.Errorf("schema ID %s: %w", f.id, err)
	case schema.format != c.format:
		actual := formats[schema.format]
		return record.Value{}, fmt.Errorf("schema ID %s is %s, not %s; %s", f.id, actual.name, formats[c.format].name, probably(part, actual.class))
	}
	payload, indexes, err := f.open(c.format)
	if err != nil {
		return record.Value{}, err
	}
	v, err := schema.decoder.Decode(payload, indexes)
	if errors.Is(err, limits.ErrTooDeep) {
		err = limits.ErrTooDeep // the error's path would be a hundred field names long
	}
	if err != nil {
		return record.Value{}, fmt.Errorf("%s with schema ID %s: %w", formats[c.format].name, f.id, err)
	}
	return v, nil
}

func (c *converter) lookup(ctx context.Context, u schemaUse) (compiled, error) {
	schema, ok := c.cache[u]
	if ok {
		return schema, schema.err
	}
	schema, err := c.fetch(ctx, u)
	if err != nil {
		return schema, err
	}
	if len(c.cache) >= c.config.Int(cacheSizeKey) {
		for victim := range c.cache { // any will do
			delete(c.cache, victim)
			break
		}
	}
	c.cache[u] = schema
	return schema, schema.err
}

func (c *converter) fetch(ctx context.Context, u schemaUse) (schema compiled, err error) {
	if c.client == nil {
		c.client, err = newClient(c.config)
		if err != nil {
			return schema, connector.Fatal.Mark(err)
		}
	}
	found, err := c.client.schema(ctx, u.id, c.subject(u))
	schema.format = found.Type
	if err != nil || found.Type != c.format {
		return schema, err
	}
	if err := checkRules(slices.Concat(found.Rules.Encoding, found.Rules.Domain)); err != nil {
		return schema, err
	}
	references, err := c.client.references(ctx, found.Subject, found.References, &referenceWalk{seen: map[sr.SchemaReference]bool{}, bytes: len(found.Schema.Schema)})
	if errors.Is(err, limits.ErrSchemaTooLarge) || errors.Is(err, errTooManyReferences) {
		schema.err = err
		return schema, nil
	}
	if err != nil {
		return schema, err
	}
	schema.decoder, err = c.compile(Schema{Text: found.Schema.Schema, References: references})
	if err != nil {
		schema.err = fmt.Errorf("the schema cannot be used: %w", err)
	}
	return schema, nil
}

// checkRules refuses a schema whose readers must transform the data. Without that,
// the ciphertext of an encrypted field or payload would be taken for data.
func checkRules(rules []sr.SchemaRule) error {
	at := slices.IndexFunc(rules, func(r sr.SchemaRule) bool {
		onRead := r.Mode == sr.SchemaRuleModeRead || r.Mode == sr.SchemaRuleModeWriteRead
		return r.Kind == sr.SchemaRuleKindTransform && onRead && !r.Disabled
	})
	if at < 0 {
		return nil
	}
	rule := rules[at]
	return connector.Fatal.Mark(fmt.Errorf("its %s rule %q must transform each record that is read, and data contract rules are not supported", rule.Type, rule.Name))
}
