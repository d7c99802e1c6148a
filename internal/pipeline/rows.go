package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/kafka/topicname"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/source"
	"vecsink/record"
)

const (
	placeholderKey = "unavailable.value.placeholder"
	rowTopicKey    = "row.state.topic"
)

var rowKeys = KeyGroup{"Change events", []connector.Key{
	{
		Name: placeholderKey, Type: connector.String, Default: "__debezium_unavailable_value", Check: checkPlaceholder, Affects: connector.OnContent,
		Doc: "Debezium's setting of this name, as text or as `hex:` and digits. A column that holds it is filled in with its last value. " +
			"Empty turns that off, and the row state with it.",
	},
	{
		Name: wholerow.NullKey, Type: connector.String, Default: string(wholerow.RefuseNull),
		Choices: []string{string(wholerow.RefuseNull), string(wholerow.NullIsUnchanged), string(wholerow.NullIsNull)},
		Doc: "What an update from PostgreSQL means by null in place of a large vector or array, which Debezium sends both for `unchanged` and for `null`. " +
			"`refuse` makes it a bad record. Setting the key also declares that all records are rows from Debezium, " +
			"which unwrapped rows without schemas and headers do not show.",
	},
	{
		Name: wholerow.TruncateKey, Type: connector.String, Default: string(wholerow.TruncateExactly),
		Choices: []string{string(wholerow.TruncateExactly), string(wholerow.TruncatePartly), string(wholerow.IgnoreTruncates)},
		Doc: "With `delete.enabled=true`, a truncate event deletes its table's rows. If the topic has lost some of their records, " +
			"`exact` fails the task and `partial` deletes the rest. `ignore` passes the event on like any record.",
	},
	movePolicy,
	{
		Name: debezium.AssumeKey, Type: connector.List, Check: checkAssumptions,
		Doc: "What holds for Debezium's rows that have no schemas. `" + debezium.RecentTimestamps + "`: no timestamp without a zone is from January or " +
			"February 1970, so milliseconds cannot be mistaken. `" + debezium.StringDecimals + "`: the source has `decimal.handling.mode=string`, " +
			"so text such as `1234` is not base64. Otherwise such a value is a bad record for a column of dates or numbers.",
	},
	{
		Name: rowTopicKey, Type: connector.String, Check: topicname.Check,
		Doc: "The compacted topic for the row state, which is created when it is first needed. Unset: `" + kafkaclient.RowStatePrefix + "<connector>`.",
	},
}}

func checkPlaceholder(setting string) error {
	_, err := debezium.ParsePlaceholder(setting)
	return err
}

func checkAssumptions(setting string) error {
	for _, item := range connector.SplitList(setting) {
		if item != debezium.RecentTimestamps && item != debezium.StringDecimals {
			return fmt.Errorf("%q is neither %s nor %s", item, debezium.RecentTimestamps, debezium.StringDecimals)
		}
	}
	return nil
}

// RowSources are where the columns that change events leave out are found. Without them, only whole rows pass.
type RowSources struct {
	// Changelog opens the row state's changelog, in the plan's RowTopic. It is not called unless the state may be needed.
	Changelog func() (rowstore.Changelog, error)
	// Log is nil for a source that cannot be read at any offset.
	Log wholerow.Log
	// Topics is the same log, for joins.
	Topics source.Log
}

// A RowCompleter fills in the columns that change events leave out. It is a task's [wholerow.Tracker] or a session's [wholerow.Reader].
type RowCompleter interface {
	Complete(context.Context, *record.Record) (_ wholerow.Outcome, bytes int, _ error)
	Unreadable(context.Context, *record.Record) error
}

func (plan *Plan) compileRowTopic(p *configparser.Parser) {
	plan.RowTopic = cmp.Or(plan.config.String(rowTopicKey), kafkaclient.RowStateTopic(plan.Name))
	if plan.Reads(plan.RowTopic) || plan.RowTopic == plan.DeadLetterTopic || p.Host.Reserved(plan.RowTopic) {
		p.Fail(rowTopicKey, fmt.Errorf("the topic %s has another use; choose one for the row state alone", plan.RowTopic))
	}
}

// NewRowState returns the connector's row state, which is opened when a record first needs it.
func (plan *Plan) NewRowState(log *slog.Logger) *wholerow.State {
	return &wholerow.State{Name: plan.RowTopic, Changelog: plan.Rows.Changelog, Logger: log}
}

// RowConfig returns how the connector's rows are completed.
func (plan *Plan) RowConfig(log *slog.Logger) *wholerow.Config {
	config := &wholerow.Config{
		Placeholder: plan.mapper.placeholder, Nulls: wholerow.NullPolicy(plan.config.String(wholerow.NullKey)),
		Truncates:       wholerow.TruncatePolicy(plan.config.String(wholerow.TruncateKey)),
		AllFromDebezium: plan.config.Given(wholerow.NullKey) && plan.config.String(wholerow.NullKey) != string(wholerow.NullIsNull),
		VectorColumns:   slices.Collect(maps.Keys(plan.mapper.vectorFields())),
		LookAhead:       !plan.toleratesAll(),
		Convert:         plan.convertRecord, Identity: plan.mapper.rowIdentity, Logger: log,
	}
	assumed := plan.config.List(debezium.AssumeKey)
	config.Assumptions.RecentTimestamps = slices.Contains(assumed, debezium.RecentTimestamps)
	config.Assumptions.StringDecimals = slices.Contains(assumed, debezium.StringDecimals)
	if !plan.mapper.deletes || slices.ContainsFunc(plan.transforms, step.readsOutbox) {
		config.Truncates = wholerow.IgnoreTruncates
	}
	if plan.storesRowsAsTheyAre() {
		config.Stored = plan.storedColumn
	}
	return config
}

// readsOutbox reports whether the step reads an outbox table. Its rows are messages, which a truncate must not delete.
func (s step) readsOutbox() bool {
	_, is := s.instance.(interface{ ReadsOutbox() })
	return is
}

// rowIdentity leaves out a change event's tenant field, as its table and key name the row whatever that says.
func (m *mapper) rowIdentity(headers []record.Header, row record.Value, isEvent bool) (tenant, id string) {
	if m.tenantHeader != "" || m.tenantField != "" && !isEvent {
		tenant, _ = m.tenantOf(&record.Record{Value: row, Headers: headers})
	}
	if named, ok := m.ids.(interface{ IDField() string }); ok {
		if v, _ := row.Lookup(named.IDField()); !v.IsNull() {
			id = v.Text()
		}
	}
	return tenant, id
}

// vectorFields returns the name of the vector that each field becomes.
func (m *mapper) vectorFields() map[string]string {
	if strategy, ok := m.vectors.(interface{ VectorFields() map[string]string }); ok {
		return strategy.VectorFields()
	}
	return nil
}

// storesRowsAsTheyAre reports whether a stored object is sure to have its row's last values:
// no record was passed over, and no transform changes a column or keeps a version out.
func (plan *Plan) storesRowsAsTheyAre() bool {
	alters := func(s step) bool {
		plain, ok := s.instance.(interface{ KeepsColumns() bool })
		return !ok || !plain.KeepsColumns() || s.predicate != nil
	}
	return plan.sink.Reader != nil && !plan.toleratesAll() && !plan.PassesLostRecords() && !slices.ContainsFunc(plan.transforms, alters)
}

// storedColumn implements [wholerow.Config.Stored].
func (plan *Plan) storedColumn(ctx context.Context, original *record.Record, column string) (v record.Value, found bool, err error) {
	if plan.Joins.IsJoined(original.Origin.Topic) { // its key may also be that of a document
		return v, false, nil
	}
	r := *original
	r.Key, r.Value = r.Key.Clone(), r.Value.Clone()
	for _, s := range plan.transforms {
		if keep, err := s.instance.Apply(ctx, &r); err != nil || !keep {
			return v, false, nil //nolint:nilerr // such a record names no object
		}
	}
	var doc connector.Document
	if plan.mapper.address(&r, &doc) != nil || doc.Key.IsNull() {
		return v, false, nil //nolint:nilerr // likewise
	}
	doc.Delete, doc.Fields, doc.Vectors = true, nil, nil // preparing a delete changes nothing
	ctx, cancel := context.WithTimeout(ctx, plan.Delivery.WriteTimeout)
	defer cancel()
	reader := plan.sink.Reader
	var objects []*connector.Object
	err = plan.sink.Prepare(ctx, &doc)
	if err == nil {
		objects, err = reader.Read(ctx, []*connector.Document{&doc})
	}
	switch {
	case connector.IsRecordsFault(err):
		return v, false, nil
	case err != nil || objects[0] == nil:
		return v, false, err
	}
	if name, isVector := plan.mapper.vectorFields()[column]; isVector {
		vector, has := objects[0].Vector(name)
		if has && vector.Dense == nil {
			return v, false, nil
		}
		if has {
			v = record.Float32s(vector.Dense)
		}
		return v, true, nil
	}
	v, _ = record.Struct(objects[0].Fields).Get(reader.Property(doc.Collection, column))
	return v, true, nil
}

// checkWhole refuses a placeholder that a transform has uncovered, for example by parsing JSON in a text field.
func (m *mapper) checkWhole(fields []record.Field) error {
	for i := range fields {
		if m.placeholder.Is(fields[i].Value) {
			return record.InField(fields[i].Name, errors.New("it holds Debezium's placeholder for an unchanged column, which can be filled in only where "+
				"the converter gives the change event or its row. Use a converter that does, or set REPLICA IDENTITY FULL on the table"))
		}
	}
	return nil
}
