package transforms

import (
	"errors"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/record"
)

const (
	topicFieldKey     = "topic.field"
	partitionFieldKey = "partition.field"
	offsetFieldKey    = "offset.field"
	timestampFieldKey = "timestamp.field"
	staticFieldKey    = "static.field"
	staticValueKey    = "static.value"

	suffixDoc = " A `!` after the name makes the field required, a `?` optional, as it is by default."
)

var insertField = partClass{
	name: "InsertField",
	doc:  "Adds the record's topic, partition, offset or timestamp, or a fixed text, to the %s.",
	keys: []connector.Key{
		{Name: topicFieldKey, Type: connector.String, Doc: "The field for the topic." + suffixDoc},
		{Name: partitionFieldKey, Type: connector.String, Doc: "The field for the partition." + suffixDoc},
		{Name: offsetFieldKey, Type: connector.String, Doc: "The field for the offset." + suffixDoc},
		{Name: timestampFieldKey, Type: connector.String, Doc: "The field for the timestamp, which is epoch milliseconds in schemaless data." + suffixDoc},
		{Name: staticFieldKey, Type: connector.String, Doc: "The field for `static.value`." + suffixDoc},
		{Name: staticValueKey, Type: connector.String, Doc: "The fixed text."},
		syntaxKey, nullDefaultKey,
	},
	newEditor: newInserter,
}

var errNoTimestamp = errors.New("the record has no timestamp")

type insertion struct {
	key    string
	schema *record.Schema
	read   func(*record.Record) record.Value
	field  path
}

type inserter struct {
	insertions []insertion
	nulls      nullPolicy
}

func newInserter(config connector.Config) (editor, error) {
	static := record.String(config.String(staticValueKey))
	if config.Has(staticFieldKey) && !config.Has(staticValueKey) {
		return nil, connector.Faultf(staticValueKey, "a value is required with %s", staticFieldKey)
	}
	e := &inserter{nulls: nullPolicyOf(config)}
	for _, in := range []insertion{
		{key: topicFieldKey, schema: textSchema, read: func(r *record.Record) record.Value { return record.String(r.Topic) }},
		{key: partitionFieldKey, schema: int32Schema, read: func(r *record.Record) record.Value { return record.Int(int64(r.Origin.Partition)) }},
		{key: offsetFieldKey, schema: int64Schema, read: func(r *record.Record) record.Value { return record.Int(r.Origin.Offset) }},
		{key: timestampFieldKey, schema: timestampSchema, read: recordTimestamp},
		{key: staticFieldKey, schema: textSchema, read: func(*record.Record) record.Value { return static }},
	} {
		if !config.Has(in.key) {
			continue
		}
		name, required := strings.CutSuffix(config.String(in.key), "!")
		if !required {
			name, in.schema = strings.TrimSuffix(name, "?"), optional(in.schema)
		}
		var err error
		in.field, err = parsePath(config, in.key, name)
		if err != nil {
			return nil, err
		}
		e.insertions = append(e.insertions, in)
	}
	if e.insertions == nil {
		return nil, connector.Faultf(staticFieldKey, "there is nothing to insert; set this, %s, %s, %s or %s",
			topicFieldKey, partitionFieldKey, offsetFieldKey, timestampFieldKey)
	}
	return e, nil
}

func recordTimestamp(r *record.Record) record.Value {
	if r.Timestamp.IsZero() {
		return record.Value{}
	}
	return record.Timestamp(r.Timestamp.Truncate(time.Millisecond))
}

func (e *inserter) edit(v *record.Value, r *record.Record) error {
	err := e.nulls.open(*v)
	if err != nil {
		return err
	}
	declared := isDeclaredStruct(*v)
	fields := withRoom(v.Fields(), len(e.insertions))
	for i := range e.insertions {
		in := &e.insertions[i]
		value := in.read(r)
		switch {
		case declared && value.IsNull() && !in.schema.Optional:
			return in.field.fault(errNoTimestamp)
		case declared:
			value = value.WithSchema(in.schema)
		case value.IsNull():
			continue
		case value.Kind() == record.KindTimestamp:
			value = record.Int(value.Ticks())
		}
		fields, err = in.field.insert(fields, declared, value)
		if err != nil {
			return err
		}
	}
	setFields(v, fields)
	return nil
}
