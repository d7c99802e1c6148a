// Package steps holds the transforms that work on documents: filters, computed fields,
// entity linking and calls to a service. docs/reference/steps.md is their manual.
package steps

import (
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/kafka/topicname"
	"vecsink/record"
)

const classPrefix = "vecsink.transforms."

type plugin = connector.Plugin[connector.Transform]

// All returns every step.
func All() []connector.Plugin[connector.Transform] {
	return []plugin{where, compute, language, deduplicate, linkEntities, keywords, remote}
}

// Predicates returns the steps that also work as predicates.
func Predicates() []connector.Plugin[connector.Predicate] {
	return []connector.Plugin[connector.Predicate]{wherePredicate}
}

// alias returns the name that the config gives the step.
func alias(config connector.Config) string {
	return strings.TrimSuffix(strings.TrimPrefix(config.Prefix, "transforms."), ".")
}

var deleteStoredKey = connector.Key{
	Name: "delete.stored", Type: connector.Boolean, Default: "true",
	Doc: "Whether a record that is dropped also deletes its earlier version from the store. It does so only with `delete.enabled=true`.",
}

// A filter is the part of a step that drops records.
type filter struct{ deletes bool }

func newFilter(config connector.Config) filter { return filter{config.Bool(deleteStoredKey.Name)} }

// reject drops or retracts the record, and returns the value for Apply's result keep.
func (f filter) reject(r *record.Record) (keep bool) {
	r.Retracted = f.deletes
	return f.deletes
}

// checkOwnTopic refuses a topic that a step cannot use for a list or for state.
func checkOwnTopic(config connector.Config, key, topic string) error {
	switch err := topicname.Check(topic); {
	case err != nil:
		return connector.Faultf(key, "%v", err)
	case config.Host.Reserved(topic):
		return connector.Faultf(key, "%s holds the worker's own state; choose another topic", topic)
	case config.Host.Reads(topic):
		return connector.Faultf(key, "the connector reads %s as records; choose another topic, or narrow topics.regex", topic)
	case topic == config.Host.DeadLetterTopic:
		return connector.Faultf(key, "%s gets the connector's dead letters; choose another topic", topic)
	}
	return nil
}

// objectOf returns the value as the sink would see it: plain text or bytes are an object of one field.
func objectOf(v record.Value) (record.Value, error) {
	switch v.Kind() {
	case record.KindStruct:
		return v, nil
	case record.KindString:
		return record.Struct([]record.Field{{Name: "text", Value: v}}), nil
	case record.KindBytes:
		return record.Struct([]record.Field{{Name: "data", Value: v}}), nil
	default:
		return v, fmt.Errorf("the value is of type %s and has no fields; wrap it with the HoistField$Value transform", v.Kind())
	}
}

// merge sets top-level fields, whatever their names hold.
func merge(target *record.Value, fields ...record.Field) error {
	object, err := objectOf(*target)
	if err == nil {
		*target = record.Struct(record.Distinct(slices.Concat(object.Fields(), fields))).WithSchema(object.Schema())
	}
	return err
}

// set sets the field that [record.Value.Lookup] would find, and makes the objects on its way.
func set(target *record.Value, name string, v record.Value) error {
	head, rest, nested := strings.Cut(name, ".")
	if _, exists := target.Get(name); exists || !nested {
		return merge(target, record.Field{Name: name, Value: v})
	}
	inner, _ := target.Get(head)
	if inner.IsNull() {
		inner = record.Struct(nil)
	} else if inner.Kind() != record.KindStruct {
		return record.InField(head, fmt.Errorf("it is of type %s, so %s cannot be set within it", inner.Kind(), rest))
	}
	if err := set(&inner, rest, v); err != nil {
		return record.InField(head, err)
	}
	return merge(target, record.Field{Name: head, Value: inner})
}

// store sets the named field or, without a name, each field of v.
func store(target *record.Value, name string, v record.Value) error {
	switch {
	case name != "":
		return set(target, name, v)
	case v.IsNull():
		return nil
	case v.Kind() != record.KindStruct:
		return fmt.Errorf("the result is of type %s, not an object of fields; set %s to name a field for it", v.Kind(), fieldKey)
	}
	return merge(target, v.Fields()...)
}
