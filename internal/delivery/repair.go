package delivery

import (
	"strings"

	"vecsink/internal/pipeline/joins"
	"vecsink/record"
)

// scheduleRepairs arranges a second write of entries that were just stored while their objects are uncertain.
// It returns what the caller must finish: the entries that repairs now stand for, and the repairs that those supersede.
func (l *lane) scheduleRepairs(stored []*entry) (done []*entry) {
	var pins []*entry
	canPrepare := true // After one failure the sink is not asked again, as each call may take a timeout.
	for _, e := range stored {
		repair := e
		if !e.repair {
			repair = newRepair(e)
			canPrepare = canPrepare && l.prepareRepair(repair)
			pins = append(pins, repair)
			done = append(done, e)
		}
		done = append(done, l.uncertain.addRepair(repair)...)
	}
	l.offsets.pin(pins)
	return done
}

// newRepair returns a deep copy of an entry. The entry itself would keep its whole poll in memory for the window.
func newRepair(e *entry) *entry {
	r := &entry{size: e.size, slow: e.slow, repair: true}
	r.Record, r.Doc = e.Record.Detach(), e.Doc
	r.Message = r.Record.Origin
	if e.Rewrite != nil {
		r.Rewrite = &joins.Rewrite{Ticket: e.Rewrite.Ticket}
	}
	doc := &r.Doc
	doc.Record, doc.Key, doc.Fields = &r.Record, doc.Key.Detach(), record.Struct(doc.Fields).Detach().Fields()
	doc.Collection, doc.Tenant, doc.Name = strings.Clone(doc.Collection), strings.Clone(doc.Tenant), strings.Clone(doc.Name)
	return r
}

// prepareRepair has the sink prepare the copy, because what it prepared before points into the poll too.
// If that fails, the repair keeps the old value, which only costs memory.
func (l *lane) prepareRepair(r *entry) (prepared bool) {
	fresh := r.Doc
	fresh.Prepared = nil
	if l.plan.PrepareDocument(l.writing, &fresh) != nil {
		return false
	}
	r.Doc.Prepared = fresh.Prepared
	return true
}
