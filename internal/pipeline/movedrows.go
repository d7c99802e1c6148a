package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/traits"
	"vecsink/record"
)

// An update can move a row to another object, if a column decides its tenant, collection or ID.
// Writing the new object then leaves the old one behind. So the row's previous version is taken
// through the transforms too, and its object is deleted if that is another one.

const (
	movePolicyKey = "row.move.policy"
	exactMoves    = "exact"
	partialMoves  = "partial"
)

var movePolicy = connector.Key{
	Name: movePolicyKey, Type: connector.String, Default: exactMoves, Choices: []string{exactMoves, partialMoves},
	Doc: "With `delete.enabled=true`, an update that moves a row to another tenant, collection or ID deletes its old object. That needs the event's `before` row. " +
		"If an update has none, and a column outside the key chooses the tenant or collection, `exact` makes it a bad record and `partial` assumes that the row has not moved.",
}

var errUnknownMove = fmt.Errorf("the update lacks the old row, and a column outside the key chooses the tenant or collection, so the row may have left an object behind. "+
	"Set REPLICA IDENTITY FULL on the table, or add that column to the key. If it never changes, or is in the table's replica identity, set %s=%s", movePolicyKey, partialMoves)

// mayMoveRows reports whether a row's columns can decide which object it is, and its old object may be deleted.
func (plan *Plan) mayMoveRows() bool {
	m := &plan.mapper
	mayReadColumns := func(s step) bool {
		plain, ok := s.instance.(interface{ KeepsColumns() bool })
		if ok && plain.KeepsColumns() && s.predicate == nil {
			return false
		}
		rekeys := traits.Rekeys(s.instance) && (s.predicate != nil || !strings.HasSuffix(s.class, "$Key"))
		return rekeys || traits.Routes(s.instance) || m.tenantHeader != ""
	}
	return m.deletes && (m.tenantField != "" || slices.ContainsFunc(plan.transforms, mayReadColumns))
}

// A previousRow is an update's row as it was before, mapped to its object.
type previousRow struct {
	// removal deletes that object. It is nil if the row had none.
	removal *Item
	// known is false if the event lacks the old row. Only the key's columns were mapped then.
	known bool
	// atBatchSteps holds the old row as it reaches each batch transform, by the transform's alias.
	atBatchSteps map[string]*record.Record
}

// previousRowOf takes a converted record before any transform has changed it. It returns nil unless that
// is an update of a row with columns; MongoDB's documents are text at this point.
func (plan *Plan) previousRowOf(ctx context.Context, r *record.Record) *previousRow {
	event := debezium.EventIn(r.Value)
	if event.Op != debezium.Update || event.After.Kind() != record.KindStruct {
		return nil
	}
	previous := &previousRow{known: !event.Before.IsNull()}
	if !previous.known && (r.Key.IsNull() || plan.config.String(movePolicyKey) == partialMoves) {
		return nil
	}
	old := *r
	old.Key, old.Value, old.Headers = r.Key.Clone(), r.Value.Clone(), slices.Clone(r.Headers)
	event = debezium.EventIn(old.Value)
	columns, key := event.After.Fields(), keyColumns(old.Key)
	for i := range columns {
		column := &columns[i]
		before, logged := event.Before.Get(column.Name)
		switch {
		case logged:
			column.Value = before
		case !previous.known && !isInKey(key, column):
			column.Value = record.Value{}.WithSchema(column.Value.Schema())
		}
	}
	previous.removal = plan.removalOf(ctx, old, func(s *step, r record.Record) {
		if previous.atBatchSteps == nil {
			previous.atBatchSteps = map[string]*record.Record{}
		}
		r.Key, r.Value, r.Retracted = r.Key.Clone(), r.Value.Clone(), true
		previous.atBatchSteps[s.alias] = &r
	})
	return previous
}

// keyColumns reads a key that was converted as text, but holds JSON.
func keyColumns(key record.Value) record.Value {
	if strings.HasPrefix(key.Str(), "{") {
		if parsed, _, err := debezium.Payload(key.Bytes()); err == nil {
			return parsed
		}
	}
	return key
}

// isInKey goes by the value if the key is a single value, which has no column name.
func isInKey(key record.Value, column *record.Field) bool {
	if key.Kind() != record.KindStruct {
		return key.Text() == column.Value.Text()
	}
	_, found := key.Get(column.Name)
	return found
}

// removalOf returns an item that deletes the object of a converted record, or nil if it names none.
//
// It leaves out batch transforms, as they keep state or call a service, and calls atBatchStep in their place. As for a record that a filter
// has retracted, a transform that fails is skipped, unless that would leave the wrong key. Filters are
// ignored: deleting an object that was never stored is harmless.
func (plan *Plan) removalOf(ctx context.Context, r record.Record, atBatchStep func(*step, record.Record)) *Item {
	it := &Item{Message: r.Origin, Record: r, Outcome: Deleted}
	for i := range plan.transforms {
		s := &plan.transforms[i]
		if _, batch := s.instance.(connector.BatchTransform); batch {
			atBatchStep(s, it.Record)
			continue
		}
		applies, err := s.applies(&it.Record)
		if applies {
			_, err = s.instance.Apply(ctx, &it.Record)
		}
		if err != nil && traits.Rekeys(s.instance) {
			return nil
		}
	}
	it.Record.Retracted = true
	if plan.mapper.address(&it.Record, &it.Doc) != nil {
		return nil
	}
	it.collection = it.Doc.Collection
	return it
}

// vacatedAt returns a delete of the item's old object, if the row has moved by the time that it reaches a batch
// transform. The transform must see that first, or Deduplicate would take the row for a copy of its old self.
func (plan *Plan) vacatedAt(s *step, it *Item) *record.Record {
	if it.previous == nil || !it.previous.known {
		return nil
	}
	old := it.previous.atBatchSteps[s.alias]
	if old == nil {
		return nil
	}
	oldTenant, oldID := plan.mapper.identity(old)
	tenant, id := plan.mapper.identity(&it.Record)
	if oldID.IsNull() || oldTenant == tenant && objectid.KeyText(oldID) == objectid.KeyText(id) {
		return nil
	}
	return old
}

// removeOrSkip ends a retracted item that names no object. If its row had an object before this update,
// the item becomes the delete of that one.
func (c *Chain) removeOrSkip(it *Item) {
	if it.previous == nil || !it.previous.known || it.previous.removal == nil {
		it.skip(Filtered)
		return
	}
	removal := it.previous.removal
	it.previous = nil
	it.Record, it.Doc, it.collection = removal.Record, removal.Doc, removal.collection
	it.Doc.Record = &it.Record
	it.Outcome, it.stage = Filtered, int32(len(c.stages))
}

// checkMove takes an item that has its document, and sets its Removal if the row was another object before.
func (plan *Plan) checkMove(ctx context.Context, it *Item) error {
	previous := it.previous
	it.previous = nil
	if previous == nil || it.Doc.Positional {
		return nil
	}
	old := previous.removal
	if !previous.known {
		hasTenants := plan.mapper.tenantField != "" || plan.mapper.tenantHeader != ""
		if old == nil && hasTenants || old != nil && !samePlace(&old.Doc, &it.Doc) {
			return connector.BadRecord.Mark(errUnknownMove)
		}
		return nil
	}
	if old == nil || sameObject(&old.Doc, &it.Doc) {
		return nil
	}
	// The difference may come from a transform that removalOf leaves out, and then says nothing of the old object.
	current, err := plan.convertRecord(ctx, it.Message)
	if err != nil {
		return err
	}
	if same := plan.removalOf(ctx, current, func(*step, record.Record) {}); same != nil && sameObject(&same.Doc, &it.Doc) {
		it.Removal = old
	}
	return nil
}

func samePlace(a, b *connector.Document) bool {
	return a.Collection == b.Collection && a.Tenant == b.Tenant
}

func sameObject(a, b *connector.Document) bool {
	return samePlace(a, b) && a.ID == b.ID && a.Name == b.Name
}
