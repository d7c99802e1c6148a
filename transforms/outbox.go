package transforms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/jsonvalue"
	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

const (
	eventIDKey           = "table.field.event.id"
	eventKeyKey          = "table.field.event.key"
	eventTimestampKey    = "table.field.event.timestamp"
	eventPayloadKey      = "table.field.event.payload"
	placementKey         = "table.fields.additional.placement"
	missingAdditionalKey = "table.field.additional.missing"
	invalidOpKey         = "table.op.invalid.behavior"
	expandPayloadKey     = "table.expand.json.payload"
	topicRegexKey        = "route.topic.regex"
	topicReplacementKey  = "route.topic.replacement"
	emptyIsTombstoneKey  = "route.tombstone.on.empty.payload"
)

var eventRouter = plugin{
	Class: "io.debezium.transforms.outbox.EventRouter",
	Doc:   "Replaces an insert into an outbox table by the event that the row holds, with its own topic and key. Deletes and tombstones are dropped.",
	Keys: []connector.Key{
		{Name: expandPayloadKey, Type: connector.Boolean, Default: "false", Prominent: true, Doc: "Whether a payload of JSON text becomes an object. Otherwise it is stored in the property `text`."},
		{Name: eventPayloadKey, Type: connector.String, Default: "payload", Doc: "The column that becomes the value."},
		{Name: eventKeyKey, Type: connector.String, Default: "aggregateid", Affects: connector.OnIDs, Doc: "The column that becomes the key."},
		{Name: eventIDKey, Type: connector.String, Default: "id", Doc: "The column that becomes the header `id`."},
		{Name: eventTimestampKey, Type: connector.String, Doc: "A timestamp column that becomes the record's timestamp. Otherwise that is the event's `ts_ms`."},
		{Name: placementKey, Type: connector.List, Doc: "More columns, each as `column:header[:name]` or `column:envelope[:name]`. " +
			"With the latter, the value is an object of them and `payload`. `column:partition` has no effect."},
		{Name: missingAdditionalKey, Type: connector.String, Default: "error", Choices: []string{"error", "ignore"}, Doc: "Whether a row that lacks one of them is a bad record."},
		{Name: routeByFieldKey, Type: connector.String, Default: "aggregatetype", Affects: connector.OnCollections, Doc: "The text column that the topic is made from."},
		{Name: topicRegexKey, Type: connector.String, Default: "(?<routedByValue>.*)", Affects: connector.OnCollections, Doc: "A Java regular expression for that column's whole value."},
		{Name: topicReplacementKey, Type: connector.String, Default: "outbox.event.${routedByValue}", Affects: connector.OnCollections, Doc: "The topic where it matches. Otherwise the value is the topic."},
		{Name: emptyIsTombstoneKey, Type: connector.Boolean, Default: "false", Affects: connector.OnDeletes, Doc: "Whether a null or blank payload becomes a tombstone. Otherwise its record is dropped."},
		{
			Name: invalidOpKey, Type: connector.String, Default: "warn", Choices: []string{"warn", "error", "fatal"}, Affects: connector.NoEffect,
			Doc: "An update of an outbox row is dropped and logged at this level, or fails the task.",
		},
		{Name: "table.field.event.type", Type: connector.String, Affects: connector.NoEffect, Doc: "Has no effect, as in Debezium."},
		{Name: "table.field.event.schema.version", Type: connector.String, Affects: connector.NoEffect, Doc: "Has no effect: stores keep no schema versions."},
		{Name: "table.json.payload.null.behavior", Type: connector.String, Affects: connector.NoEffect, Doc: "Has no effect: nulls are kept."},
		{Name: "table.json.payload.empty.array.behavior", Type: connector.String, Affects: connector.NoEffect, Doc: "Has no effect: empty arrays are kept."},
	},
	New: newOutboxRouter,
}

// An outboxRouter is Debezium's EventRouter.
type outboxRouter struct {
	payload, key, id, timestamp, routeBy outboxColumn
	toHeaders, toEnvelope                []outboxColumn
	expand, emptyIsTombstone             bool
	onUpdate                             string

	host    *connector.Host
	router  *byRegex
	decoder jsonvalue.Decoder
}

// An outboxColumn is one that the config names.
type outboxColumn struct {
	name, configKey string
	newName         string
	mayBeMissing    bool
}

func (c outboxColumn) in(row record.Value) (v record.Value, found bool, err error) {
	v, found = row.Get(c.name)
	if !found && !c.mayBeMissing {
		err = record.InField(c.name, fmt.Errorf("the outbox row has no such column; check %s", c.configKey))
	}
	return v.Clone(), found, err
}

func newOutboxRouter(config connector.Config) (connector.Transform, error) {
	column := func(key string) outboxColumn { return outboxColumn{name: config.String(key), configKey: key} }
	o := &outboxRouter{
		payload: column(eventPayloadKey), key: column(eventKeyKey), id: column(eventIDKey),
		timestamp: column(eventTimestampKey), routeBy: column(routeByFieldKey),
		expand: config.Bool(expandPayloadKey), emptyIsTombstone: config.Bool(emptyIsTombstoneKey),
		onUpdate: config.String(invalidOpKey), host: config.Host, decoder: jsonvalue.Decoder{Python: true},
	}
	o.id.newName = "id"
	o.toHeaders = []outboxColumn{o.id}
	inEnvelope := []string{"payload"}
	for _, entry := range config.List(placementKey) {
		parts := strings.Split(entry, ":")
		if len(parts) < 2 || len(parts) > 3 {
			return nil, connector.Faultf(placementKey, "%q is not of the form column:placement[:name]", entry)
		}
		c := outboxColumn{name: strings.TrimSpace(parts[0]), configKey: placementKey, mayBeMissing: config.String(missingAdditionalKey) == "ignore"}
		c.newName = c.name
		if len(parts) == 3 {
			c.newName = strings.TrimSpace(parts[2])
		}
		switch strings.ToLower(strings.TrimSpace(parts[1])) {
		case "header":
			o.toHeaders = append(o.toHeaders, c)
		case "envelope":
			if slices.Contains(inEnvelope, c.newName) {
				return nil, connector.Faultf(placementKey, "the value would have two fields called %q; give one another name", c.newName)
			}
			o.toEnvelope, inEnvelope = append(o.toEnvelope, c), append(inEnvelope, c.newName)
		case "partition":
		default:
			return nil, connector.Faultf(placementKey, "the placement in %q is not header, envelope or partition", entry)
		}
	}
	var err error
	o.router, err = newRegexRouter(config, topicRegexKey, topicReplacementKey)
	return o, err
}

func (*outboxRouter) Rekeys() bool { return true }

func (*outboxRouter) Routes() bool { return true }

// ReadsOutbox tells the task that a truncate of the table only tidies up, and deletes nothing.
func (*outboxRouter) ReadsOutbox() {}

func (o *outboxRouter) Apply(ctx context.Context, r *record.Record) (bool, error) {
	event := r.Value
	if event.IsNull() {
		return false, nil
	}
	if !debezium.IsEvent(event) {
		return true, nil
	}
	op, _ := event.Get(debezium.OpField)
	row, _ := event.Get(debezium.AfterField)
	if op.Str() == "u" {
		return false, o.refuseUpdate(ctx, r.Origin)
	}
	if row.IsNull() { // the outbox is being cleaned up
		return false, nil
	}
	value, keep, err := o.valueOf(row)
	if !keep || err != nil {
		return false, err
	}
	key, _, keyErr := o.key.in(row)
	topic, topicErr := o.topicOf(row)
	timestamp, timestampErr := o.timestampOf(event, row)
	added, headersErr := pickColumns(row, o.toHeaders)
	if err := cmp.Or(keyErr, topicErr, timestampErr, headersErr); err != nil {
		return false, err
	}
	r.Topic, r.Key, r.Value, r.Timestamp = topic, key, value, timestamp
	r.Headers = withRoom(r.Headers, len(added))
	for _, f := range added {
		r.Headers = append(r.Headers, record.Header{Key: f.Name, Value: f.Value})
	}
	return true, nil
}

func (o *outboxRouter) refuseUpdate(ctx context.Context, m *record.Message) error {
	const cause = "a row of the outbox table was updated, and only inserts are events"
	level := slog.LevelWarn
	switch o.onUpdate {
	case "fatal":
		return connector.Fatal.Mark(fmt.Errorf("%s; to go on, set %s=warn", cause, invalidOpKey))
	case "error":
		level = slog.LevelError
	}
	o.host.Log.Log(ctx, level, cause, "topic", m.Topic, "partition", m.Partition, "offset", m.Offset)
	return nil
}

// valueOf returns the event's value, and whether it has one or is a tombstone.
func (o *outboxRouter) valueOf(row record.Value) (_ record.Value, keep bool, _ error) {
	payload, _, err := o.payload.in(row)
	isText := payload.Kind() == record.KindString
	empty := payload.IsNull() || isText && strings.TrimSpace(payload.Str()) == ""
	switch {
	case err != nil:
		return payload, false, err
	case empty && (o.emptyIsTombstone || o.toEnvelope == nil):
		return record.Value{}, o.emptyIsTombstone, nil
	case isText && !empty && o.expand:
		text := payload.Bytes()
		payload, err = o.decoder.Decode(text)
		if err != nil {
			return payload, false, record.InField(o.payload.name, jsonvalue.Explain(text, err))
		}
		if payload.Kind() != record.KindStruct && payload.Kind() != record.KindList {
			return payload, false, record.InField(o.payload.name, errors.New("its JSON is neither an object nor an array"))
		}
	case isText && payload.Schema() == nil:
		payload = payload.WithSchema(optionalTextSchema) // only declared text is stored by itself
	}
	if o.toEnvelope == nil {
		return payload, true, nil
	}
	others, err := pickColumns(row, o.toEnvelope)
	return structLike(row, append([]record.Field{{Name: "payload", Value: payload}}, others...)), true, err
}

// pickColumns returns those that the row has, under their new names.
func pickColumns(row record.Value, columns []outboxColumn) ([]record.Field, error) {
	fields := make([]record.Field, 0, len(columns))
	for _, c := range columns {
		v, found, err := c.in(row)
		if err != nil {
			return nil, err
		}
		if found {
			fields = append(fields, record.Field{Name: c.newName, Value: v})
		}
	}
	return fields, nil
}

func (o *outboxRouter) topicOf(row record.Value) (string, error) {
	route, _, err := o.routeBy.in(row)
	if err != nil {
		return "", err
	}
	if route.Kind() != record.KindString || route.Len() == 0 {
		return "", record.InField(o.routeBy.name, fmt.Errorf("%s needs text, but this is %s", routeByFieldKey, route.Describe()))
	}
	return o.router.topics.get(route.Str(), ""), nil
}

func (o *outboxRouter) timestampOf(event, row record.Value) (time.Time, error) {
	if o.timestamp.name != "" {
		at, _, err := o.timestamp.in(row)
		switch {
		case err != nil:
			return time.Time{}, err
		case at.Kind() == record.KindTimestamp:
			return at.Instant().Truncate(time.Millisecond), nil
		case !at.IsNull():
			return time.Time{}, record.InField(o.timestamp.name, fmt.Errorf("%s needs a column whose schema says timestamp, but this is %s", eventTimestampKey, at.Describe()))
		}
	}
	if millis, _ := event.Get("ts_ms"); millis.Kind() == record.KindInt {
		return time.UnixMilli(millis.Int()).UTC(), nil
	}
	return time.Time{}, nil
}
