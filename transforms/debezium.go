package transforms

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"vecsink/internal/pipeline/debezium"
	"vecsink/record"
)

var (
	deletedField = path{"__deleted"}

	errNoOp = errors.New("the schema is named like a Debezium envelope, but has no such field")
)

// An unwrapper is Debezium's ExtractNewRecordState.
type unwrapper struct {
	deletes        deleteMode
	keepTombstones bool
	// lastDeleted, if not nil, has the key of each partition's latest delete event. A
	// tombstone with another key is kept: compaction has removed its event, so it is all
	// that is left of the delete.
	lastDeleted     map[sourcePartition]string
	fields, headers []metadataField
	routeBy         path // nil if unset
	dropper         fieldDropper
	nulls           nullPolicy

	topics    textCache[string]
	optionals schemaCache
}

type sourcePartition struct {
	topic string
	index int32
}

// KeepsColumns reports whether each row passes, with its columns as they are.
func (u *unwrapper) KeepsColumns() bool { return u.dropper.header == "" && u.routeBy == nil }

// lacksDeleteEvent reports whether a tombstone came without its delete event, and so must do the deleting.
func (u *unwrapper) lacksDeleteEvent(m *record.Message) bool {
	key, seen := u.lastDeleted[sourcePartition{m.Topic, m.Partition}]
	return u.lastDeleted != nil && (!seen || key != string(m.Key))
}

func (u *unwrapper) Apply(_ context.Context, r *record.Record) (bool, error) {
	event := r.Value
	if event.IsNull() {
		u.addHeaders(r, event)
		return u.keepTombstones || u.lacksDeleteEvent(r.Origin), nil
	}
	if !debezium.IsEvent(event) {
		return true, nil
	}
	op, hasOp := event.Get(debezium.OpField)
	if !hasOp {
		return false, record.InField(debezium.OpField, errNoOp)
	}
	rowField := debezium.AfterField
	row, _ := event.Get(debezium.AfterField)
	deleted := row.IsNull()
	if deleted {
		if u.lastDeleted != nil {
			u.lastDeleted[sourcePartition{r.Origin.Topic, r.Origin.Partition}] = string(r.Origin.Key)
		}
		rowField = debezium.BeforeField
		row, _ = event.Get(debezium.BeforeField)
		if truncate := row.IsNull() && op.Str() != "d"; truncate || u.deletes == deleteDropped {
			return false, nil
		}
	}
	if err := needObject(row); err != nil && !row.IsNull() {
		return false, record.InField(rowField, err)
	}
	u.addHeaders(r, event)
	if err := u.route(r, row); err != nil {
		return false, err
	}
	if err := u.addFields(&row, event, deleted); err != nil {
		return false, err
	}
	r.Value, r.HasAllFields = row, true
	if deleted && u.deletes == deleteToTombstone {
		r.Value, r.Before = record.Value{}.WithSchema(row.Schema()), row
	}
	err := u.dropper.drop(r)
	return err == nil, err
}

// addHeaders gives a tombstone, whose event is null, the op of a delete and nothing else.
func (u *unwrapper) addHeaders(r *record.Record, event record.Value) {
	if len(u.headers) == 0 {
		return
	}
	r.Headers = withRoom(r.Headers, len(u.headers))
	for i := range u.headers {
		meta := &u.headers[i]
		v, found := meta.read(event)
		v = u.optionals.apply(v)
		if event.IsNull() && meta.field == debezium.OpField {
			v, found = record.String("d").WithSchema(textSchema), true
		}
		if found {
			r.Headers = append(r.Headers, record.Header{Key: meta.newName.last(), Value: v})
		}
	}
}

func (u *unwrapper) route(r *record.Record, row record.Value) error {
	if u.routeBy == nil {
		return nil
	}
	topic, err := u.routeBy.get(row)
	switch {
	case err != nil:
		return err
	case topic.Kind() != record.KindString && !topic.IsNull():
		return u.routeBy.fault(fmt.Errorf("%s needs text, but this is %s", routeByFieldKey, topic.Describe()))
	case strings.TrimSpace(topic.Str()) != "":
		r.Topic = u.topics.get(topic.Str(), "")
	}
	return nil
}

// addFields adds the delete marker and the event's metadata to the row.
func (u *unwrapper) addFields(row *record.Value, event record.Value, deleted bool) (err error) {
	rewrite := u.deletes == deleteRewritten
	if !rewrite && (len(u.fields) == 0 || row.IsNull()) {
		return nil
	}
	declared := isDeclaredStruct(*row)
	fields := withRoom(row.Fields(), len(u.fields)+1)
	if rewrite {
		u.nulls.fill(record.Struct(fields))
		marker := record.String(strconv.FormatBool(deleted))
		if declared {
			marker = marker.WithSchema(optionalTextSchema)
		}
		fields, err = deletedField.insert(fields, declared, marker)
		if err != nil {
			return err
		}
	}
	for i := range u.fields {
		if v, found := u.fields[i].read(event); found {
			fields, err = u.fields[i].newName.insert(fields, declared, u.optionals.apply(v))
			if err != nil {
				return err
			}
		}
	}
	setFields(row, fields)
	return nil
}
