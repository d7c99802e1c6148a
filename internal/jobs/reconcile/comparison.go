package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/compare"
	"vecsink/internal/jobs"
	"vecsink/internal/pipeline/joins"
	"vecsink/record"
)

// A Comparison sets a document's newest record against what the store holds.
type Comparison struct {
	candidate

	// Fault says why the record gives no document for the address this time, or why its write failed.
	Fault error
	// Repeatable says that the record gave the same content as when the index read it.
	// A transform that adds the time, for example, gives another each time.
	Repeatable bool
	// Unread says that the sink cannot read its objects back, so what it holds is unknown.
	Unread bool
	// Finding is what the job has decided to report; see [Comparison.SetFinding].
	Finding jobs.Finding

	job                *Job
	message            *record.Message     // the newest record; nil if there is none, or no longer
	doc                *connector.Document // nil without a record, and with a Fault
	expected, stored   []connector.Object
	laterRecordDropped bool
	joined             joins.Version // of its joined rows, from before the store was read
}

// SetFinding sets Finding to one about the document and its record.
func (c *Comparison) SetFinding(kind, detail string) {
	c.Finding = c.job.finding(kind, c.Address, c.newest, detail)
	if c.message != nil {
		c.Finding.Key = jobs.Excerpt(c.job.Session, c.message.Key)
	}
}

// MayBeStored reports whether the store holds any of the document's objects, or cannot tell.
func (c *Comparison) MayBeStored() bool { return len(c.stored) > 0 || c.Unread }

// RecordExpired reports whether the record has left its topic, and was restored from its dead letter.
func (c *Comparison) RecordExpired() bool { return c.newest != nil && c.newest.is(flagExpired) }

// DroppedRecordDetail explains a finding for which [Comparison.MayHoldDroppedRecord] is true.
const DroppedRecordDetail = "a later record with its key is bad or filtered out under this config, and may be what the store holds"

// MayHoldDroppedRecord reports whether the store may hold a later record, which an earlier config
// stored and the present one drops. Writing would then replace a newer version with an older one.
func (c *Comparison) MayHoldDroppedRecord() bool {
	return c.laterRecordDropped && !c.holdsSomeVersion && c.MayBeStored()
}

// Difference returns the kind of drift between the record and the store, or "" for none.
func (c *Comparison) Difference() (kind, detail string) {
	switch {
	case len(c.expected)+len(c.stored) == 0:
		return "", ""
	case len(c.stored) == 0:
		return jobs.Missing, ""
	case c.newest == nil:
		return jobs.Leftover, "no record in the topics accounts for it"
	case len(c.expected) == 0:
		return jobs.Leftover, "its newest record deletes it"
	}
	for i := range c.expected {
		want := &c.expected[i]
		at := indexOf(c.stored, want.ID)
		if at < 0 {
			return jobs.Stale, fmt.Sprintf("chunk %d is missing", i)
		}
		if detail := objectDifference(want, &c.stored[at], c.job.Session.NeedsEmbedding(want)); detail != "" {
			return jobs.Stale, detail
		}
	}
	if len(c.stored) > len(c.expected) {
		return jobs.Stale, "it has chunks left over"
	}
	return "", ""
}

func (c *Comparison) expects(id string) bool { return indexOf(c.expected, id) >= 0 }

// reference returns a document that names one of the objects. Writing it deletes the object.
func (c *Comparison) reference(id string) *connector.Document {
	return (&connector.Object{Collection: c.Collection, Tenant: c.Tenant, ID: id}).Removal()
}

func indexOf(objects []connector.Object, id string) int {
	return slices.IndexFunc(objects, func(o connector.Object) bool { return o.ID == id })
}

// objectDifference says how a stored object differs from the expected one, or returns "".
func objectDifference(want, got *connector.Object, needsEmbedding bool) string {
	if compare.Content(want.Fields) != compare.Content(got.Fields) {
		return "it differs in " + strings.Join(differingFields(want, got), ", ")
	}
	if needsEmbedding && len(got.Vectors) == 0 {
		return "it has no vector"
	}
	for _, v := range want.Vectors { // the store may add vectors of its own
		stored, _ := got.Vector(v.Name)
		a, b := &connector.Object{Vectors: []connector.Vector{v}}, &connector.Object{Vectors: []connector.Vector{stored}}
		if !compare.SameVectors(a.Vectors, b.Vectors) {
			return "its vector differs"
		}
	}
	return ""
}

func differingFields(a, b *connector.Object) (names []string) {
	const maxNames = 8
	content := func(o *connector.Object, name string) string {
		var field connector.Object
		if i := record.Index(o.Fields, name); i >= 0 {
			field.Fields = o.Fields[i : i+1]
		}
		return compare.Content(field.Fields)
	}
	for _, f := range slices.Concat(a.Fields, b.Fields) {
		if len(names) < maxNames && !slices.Contains(names, f.Name) && content(a, f.Name) != content(b, f.Name) {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return names
}
