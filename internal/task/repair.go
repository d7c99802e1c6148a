package task

import (
	"strings"

	"vecsink/record"
)

// repairFor returns a copy of an entry that was just written, to be written again when the doubt
// about its object is over. Being a copy, it lets the ledger free all that came with the entry.
func (l *lane) repairFor(e *entry, prepare bool) (r *entry, prepared bool) {
	r = &entry{record: e.record.Detach(), doc: e.doc, size: e.size, repair: true}
	r.message = r.record.Origin
	doc := &r.doc
	doc.Record, doc.Key, doc.Fields = &r.record, doc.Key.Detach(), record.Struct(doc.Fields).Detach().Fields()
	doc.Collection, doc.Tenant, doc.Name = strings.Clone(doc.Collection), strings.Clone(doc.Tenant), strings.Clone(doc.Name)
	// What the sink prepared points into the message too. If it cannot do so again, that serves.
	fresh := *doc
	fresh.Prepared = nil
	prepared = prepare && l.plan.sink.Prepare(l.writing, &fresh) == nil
	if prepared {
		doc.Prepared = fresh.Prepared
	}
	return r, prepared
}

// keep takes entries that were written while their objects are in doubt, and returns the entries that are done by that.
func (l *lane) keep(entries []*entry) (done []*entry) {
	var repairs []*entry
	prepare := true
	for _, e := range entries {
		if !e.repair {
			done = append(done, e)
			e, prepare = l.repairFor(e, prepare)
			repairs = append(repairs, e)
		}
		done = append(done, l.doubts.keep(e)...)
	}
	l.ledger.owe(repairs)
	return done
}
