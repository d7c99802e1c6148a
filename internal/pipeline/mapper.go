package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

const topicVariable = "${topic}"

// A mapper turns a transformed record into the change that the sink makes.
type mapper struct {
	own     connector.Mapper // the sink's, or nil
	ids     connector.IDStrategy
	vectors connector.VectorStrategy
	deletes bool

	collection  template
	collections map[string]string // by topic

	tenantField, tenantHeader string
	tenant                    template

	placeholder *debezium.Placeholder // nil if there is none
	checksWhole bool
}

// A template names something after the topic. Records come in runs of one topic,
// so it remembers the last.
type template struct {
	text          string
	topic, result string
}

func (t *template) of(topic string) string {
	if topic != t.topic || t.result == "" {
		t.topic, t.result = topic, strings.ReplaceAll(t.text, topicVariable, topic)
	}
	return t.result
}

func compileMapper(p *configparser.Parser, plugins connector.Plugins, config connector.Config, sink *connector.Capabilities) mapper {
	m := mapper{
		deletes:      config.Bool(deleteKey),
		collection:   template{text: config.String(collectionKey)},
		collections:  map[string]string{},
		tenantField:  config.String(tenantFieldKey),
		tenantHeader: config.String(tenantHeaderKey),
		tenant:       template{text: config.String(tenantMappingKey)},
	}
	if config.String(placeholderKey) != "" {
		m.placeholder, _ = debezium.ParsePlaceholder(config.String(placeholderKey)) // the key has checked it
	}
	// Java configs carry the keys of strategies that they do not use.
	for _, plugin := range plugins.IDStrategies {
		p.Section("", plugin.Keys)
	}
	for _, plugin := range plugins.VectorStrategies {
		p.Section("", plugin.Keys)
	}
	var ok bool
	m.vectors, _ = configparser.Build(p, plugins.VectorStrategies, vectorStrategyKey, config.String(vectorStrategyKey), "")
	m.ids, ok = configparser.Build(p, plugins.IDStrategies, idStrategyKey, config.String(idStrategyKey), "")
	m.own = sink.Mapper
	if ok && m.deletes && !m.ids.IdentifiesTombstones() && !sink.MapsTombstones {
		p.Fail(deleteKey, fmt.Errorf("a tombstone has only a key, so deletes need %s=KafkaIdStrategy", idStrategyKey))
	}
	if m.collection.text == "" {
		p.Fail(collectionKey, errors.New("name a collection, or leave the key out to use the topic's name"))
	}
	for _, pair := range config.List(collectionMapKey) {
		topic, collection, _ := strings.Cut(pair, ":")
		topic, collection = strings.TrimSpace(topic), strings.TrimSpace(collection)
		if _, twice := m.collections[topic]; twice || topic == "" || collection == "" {
			p.Fail(collectionMapKey, fmt.Errorf("%q is not a topic:collection pair with a topic of its own", pair))
		}
		m.collections[topic] = collection
	}
	tenantKeys := slices.DeleteFunc([]string{tenantFieldKey, tenantHeaderKey, tenantMappingKey},
		func(key string) bool { return !config.Has(key) })
	if len(tenantKeys) > 1 {
		p.Fail(tenantKeys[0], fmt.Errorf("set only one of %s", strings.Join(tenantKeys, " and ")))
	}
	return m
}

func (m *mapper) document(ctx context.Context, r *record.Record, doc *connector.Document) error {
	if err := m.address(r, doc); err != nil || doc.Delete {
		return err
	}
	if m.checksWhole {
		if err := m.checkWhole(doc.Fields); err != nil {
			return err
		}
	}
	return m.vectors.AssignVectors(ctx, doc)
}

// address makes the document but for its vectors.
func (m *mapper) address(r *record.Record, doc *connector.Document) error {
	if r.Retracted && !r.Value.IsNull() {
		r.Before, r.Value = r.Value, record.Value{}
	}
	*doc = connector.Document{Record: r, Delete: r.Value.IsNull()}
	doc.Collection = m.collectionOf(r.Topic)
	var err error
	doc.Fields, err = fieldsOf(r.Value)
	if err != nil {
		return err
	}
	if m.own != nil {
		if err := m.own.Map(doc); err != nil {
			return err
		}
	}
	if doc.ID == uuid.Nil {
		if err := m.ids.AssignID(r, doc); err != nil {
			return err
		}
	}
	doc.Tenant, err = m.tenantOf(r)
	return err
}

func (m *mapper) identity(r *record.Record) (tenant string, id record.Value) {
	// A record that lacks either may get it from a later transform.
	tenant, _ = m.tenantOf(r)
	var doc connector.Document
	_ = m.ids.AssignID(r, &doc)
	return tenant, doc.Key
}

func (m *mapper) collectionOf(topic string) string {
	if collection, listed := m.collections[topic]; listed {
		return collection
	}
	return m.collection.of(topic)
}

// fieldsOf returns an object's fields. A message that was declared to be plain text
// or bytes is an object of one field.
func fieldsOf(v record.Value) ([]record.Field, error) {
	switch declared := v.Schema() != nil; {
	case v.Kind() == record.KindStruct || v.IsNull():
		return v.Fields(), nil
	case declared && v.Kind() == record.KindString:
		return []record.Field{{Name: "text", Value: v}}, nil
	case declared && v.Kind() == record.KindBytes:
		return []record.Field{{Name: "data", Value: v}}, nil
	default:
		return nil, fmt.Errorf("the value is %s, not an object; send an object, or wrap it with the HoistField$Value transform", v.Describe())
	}
}

func (m *mapper) tenantOf(r *record.Record) (string, error) {
	var tenant record.Value
	var source string
	switch {
	case m.tenantHeader != "":
		tenant, _ = record.LastHeader(r.Headers, m.tenantHeader)
		source = tenantHeaderKey + "=" + m.tenantHeader
	case m.tenantField != "":
		for _, holder := range []record.Value{r.Value, r.Before, r.Key} {
			tenant, _ = holder.Lookup(m.tenantField)
			if !tenant.IsNull() || !r.Value.IsNull() {
				break
			}
		}
		source = tenantFieldKey + "=" + m.tenantField
	default:
		return m.tenant.of(r.Topic), nil
	}
	switch {
	case tenant.Kind() == record.KindInt:
		return tenant.Text(), nil
	case tenant.Str() != "":
		return tenant.Str(), nil
	case r.Value.IsNull():
		return "", fmt.Errorf("the delete names no tenant for %s, and none is guessed; put the tenant in the key or a header", source)
	default:
		return "", fmt.Errorf("%s gives %s, which is not a tenant's name", source, tenant.Describe())
	}
}
