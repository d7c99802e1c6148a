package transforms

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"vecsink/connector"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/traits"
	"vecsink/record"
	"vecsink/transforms/internal/extjson"
)

const (
	arrayEncodingKey   = "array.encoding"
	flattenStructKey   = "flatten.struct"
	structDelimiterKey = "flatten.struct.delimiter"
	rewriteWithIDKey   = handlingKey + ".rewrite-with-id"
	skipLookupsKey     = "skip.updates.without.document"

	mongoKeyField = "id"
	mongoIDField  = "_id"
)

var extractNewDocumentState = plugin{
	Class: "io.debezium.connector.mongodb.transforms.ExtractNewDocumentState",
	Doc: "Replaces a change event of Debezium's MongoDB connector by the document after it, and a delete by a tombstone. " +
		"Extended JSON becomes the values that it stands for, in the key too.",
	Keys: slices.Concat(extractNewRecordState.Keys, []connector.Key{
		{
			Name: arrayEncodingKey, Type: connector.String, Default: "array", Choices: []string{"array", "document"},
			Doc: "`document` turns an array into an object with the fields `_0`, `_1` and so on.",
		},
		{Name: flattenStructKey, Type: connector.Boolean, Default: "false", Doc: "Whether the fields of nested documents move to the top level."},
		{Name: structDelimiterKey, Type: connector.String, Default: "_", Doc: "What then goes between a document's name and its field's."},
		{Name: rewriteWithIDKey, Type: connector.Boolean, Default: "false", Doc: "Whether a rewritten delete gets `_id` from the key."},
		{
			Name: skipLookupsKey, Type: connector.Boolean, Default: "false", Affects: connector.NoEffect,
			Doc: "Whether an update without the whole document is dropped, and not a bad record. Set it only if the source's " +
				"`capture.mode` is one with `update_full`, where such an update means that the document has been deleted since.",
		},
	}),
	New: newDocumentUnwrapper,
}

var errPartialUpdate = errors.New("the update lacks the whole document, and its changed fields alone would replace the stored one; " +
	"set capture.mode=change_streams_update_full on the source or, if it has that and the document was deleted before Debezium looked it up, " +
	"set this transform's " + skipLookupsKey + "=true")

// A documentUnwrapper gives MongoDB's events the form of a table's, and then has its field rows unwrap them.
type documentUnwrapper struct {
	rows                                      connector.Transform
	flattener                                 *flattener // nil unless flatten.struct
	arraysAsDocuments, rewriteID, skipPartial bool

	decoder extjson.Decoder
}

func newDocumentUnwrapper(config connector.Config) (connector.Transform, error) {
	rows, err := extractNewRecordState.New(config)
	u := &documentUnwrapper{
		rows:              rows,
		arraysAsDocuments: config.String(arrayEncodingKey) == "document",
		rewriteID:         config.Bool(rewriteWithIDKey),
		skipPartial:       config.Bool(skipLookupsKey),
	}
	if config.Bool(flattenStructKey) {
		u.flattener = newFlattener(config.String(structDelimiterKey), false)
	}
	return u, err
}

func (*documentUnwrapper) Rekeys() bool { return true }

func (u *documentUnwrapper) Routes() bool {
	return traits.Routes(u.rows)
}

func (u *documentUnwrapper) Apply(ctx context.Context, r *record.Record) (bool, error) {
	if !r.Value.IsNull() {
		op, _ := r.Value.Get(debezium.OpField)
		after, hasAfter := r.Value.Get(debezium.AfterField)
		source, _ := r.Value.Get(debezium.SourceField)
		switch {
		case !hasAfter || op.Kind() != record.KindString || source.Kind() != record.KindStruct:
			return true, nil
		case op.Str() == "u" && after.IsNull() && u.skipPartial:
			return false, nil
		case op.Str() == "u" && after.IsNull():
			return false, record.InField(debezium.AfterField, errPartialUpdate)
		}
		if err := u.parseDocuments(r.Value.Fields()); err != nil {
			return false, err
		}
	}
	id := u.parseKey(r)
	keep, err := u.rows.Apply(ctx, r)
	if !keep || err != nil {
		return false, err
	}
	r.HasAllFields = false // a document may lack any field
	u.finishRewrite(r, id)
	for _, document := range []*record.Value{&r.Value, &r.Before} {
		if u.flattener == nil || document.IsNull() {
			continue
		}
		if err := u.flattener.edit(document, r); err != nil {
			return false, err
		}
	}
	return true, nil
}

// parseDocuments replaces the text in an event's after and before. The old document matters only to a
// delete, which must not fail because of it.
func (u *documentUnwrapper) parseDocuments(event []record.Field) error {
	after := &event[record.Index(event, debezium.AfterField)].Value
	if i := record.Index(event, debezium.BeforeField); i >= 0 {
		before := event[i].Value
		event[i].Value = record.Value{}
		if after.IsNull() {
			event[i].Value, _ = u.parseDocument(before)
		}
	}
	document, err := u.parseDocument(*after)
	if err != nil {
		return record.InField(debezium.AfterField, err)
	}
	*after = document
	return nil
}

// parseDocument returns null if v is null, and also together with an error.
func (u *documentUnwrapper) parseDocument(text record.Value) (record.Value, error) {
	if text.IsNull() {
		return record.Value{}, nil
	}
	if text.Kind() != record.KindString {
		return record.Value{}, errors.New("it is not a document as JSON text; for a table's events use ExtractNewRecordState")
	}
	document, err := u.decoder.Decode(text.Bytes())
	if err == nil {
		err = needObject(document)
	}
	if err != nil {
		return record.Value{}, err
	}
	if u.arraysAsDocuments {
		document = arraysToDocuments(document)
	}
	return document, nil
}

// parseKey turns {"id": "<Extended JSON>"} into {"id": <its value>}, and returns that value.
// Any other key, such as one that was read as text, stays as it is.
func (u *documentUnwrapper) parseKey(r *record.Record) record.Value {
	text, _ := r.Key.Get(mongoKeyField)
	id, err := u.decoder.Decode(text.Bytes())
	if text.Kind() != record.KindString || err != nil {
		return record.Value{}
	}
	r.Key = record.Struct([]record.Field{{Name: mongoKeyField, Value: id}})
	return id
}

// finishRewrite makes the delete marker a boolean, as this class has it in Debezium.
func (u *documentUnwrapper) finishRewrite(r *record.Record, id record.Value) {
	fields := r.Value.Fields()
	i := record.Index(fields, deletedField.last())
	if i < 0 || fields[i].Value.Kind() != record.KindString {
		return
	}
	fields[i].Value = record.Bool(fields[i].Value.Str() == "true")
	if u.rewriteID && record.Index(fields, mongoIDField) < 0 {
		setFields(&r.Value, append(fields, record.Field{Name: mongoIDField, Value: id.Clone()}))
	}
}

func arraysToDocuments(v record.Value) record.Value {
	if v.Kind() != record.KindStruct && v.Kind() != record.KindList {
		return v
	}
	fields := v.Fields()
	for i, item := range v.Items() {
		fields = append(fields, record.Field{Name: "_" + strconv.Itoa(i), Value: item})
	}
	for i := range fields {
		fields[i].Value = arraysToDocuments(fields[i].Value)
	}
	return record.Struct(fields)
}
