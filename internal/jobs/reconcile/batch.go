package reconcile

import (
	"context"
	"errors"
	"slices"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/joins"
	"vecsink/record"
)

// These are the steps that fill in a batch of comparisons. [Turns.Apply] repeats them with the session that writes.

// compare fills in the batch with the job's dry run, and returns those whose documents have not changed meanwhile.
func (j *Job) compare(ctx context.Context, batch []*Comparison) ([]*Comparison, error) {
	recordIsGone := func(c *Comparison) bool { return c.newest != nil && c.message == nil }
	batch, err := j.leaveToTasks(batch, recordIsGone)
	if err != nil || len(batch) == 0 {
		return nil, err
	}
	versions, err := j.joinVersions(ctx, batch)
	if err != nil {
		return nil, err
	}
	for c, version := range versions {
		c.joined = version
	}
	if err := makeDocuments(ctx, j.Session, batch); err != nil {
		return nil, err
	}
	for _, c := range batch {
		if c.doc != nil {
			_, sum, err := digestDocument(ctx, j.Session, c.doc)
			c.Repeatable = err == nil && sum == c.newest.Sum
		}
	}
	_, err = jobs.Retry(ctx, func() (any, error) { return nil, readBack(ctx, j.Session, batch) })
	if err != nil {
		return nil, err
	}
	return j.withoutChanged(ctx, batch)
}

// withoutChanged returns the comparisons whose documents have had no record from the job's start until now,
// and no change to their joined rows since they were compared.
func (j *Job) withoutChanged(ctx context.Context, batch []*Comparison) ([]*Comparison, error) {
	if err := j.Snapshot.CatchUp(ctx); err != nil {
		return nil, err
	}
	versions, err := j.joinVersions(ctx, batch)
	if err != nil {
		return nil, err
	}
	return j.leaveToTasks(batch, func(c *Comparison) bool {
		version, isJoined := versions[c]
		return j.Snapshot.Changed(c.Address) || j.Snapshot.keyChanged(c.newest) || isJoined && (version == joins.RewriteDue || version != c.joined)
	})
}

// joinVersions returns the version of the joined rows of each comparison that has a record. It returns nil without joins.
func (j *Job) joinVersions(ctx context.Context, batch []*Comparison) (map[*Comparison]joins.Version, error) {
	if j.Session.Joins == nil {
		return nil, nil
	}
	batch = slices.DeleteFunc(slices.Clone(batch), func(c *Comparison) bool { return c.message == nil })
	messages := make([]*record.Message, len(batch))
	for i, c := range batch {
		messages[i] = c.message
	}
	list, err := jobs.Retry(ctx, func() ([]joins.Version, error) { return j.Session.JoinVersions(ctx, messages) })
	versions := make(map[*Comparison]joins.Version, len(list))
	for i, version := range list {
		versions[batch[i]] = version
	}
	return versions, err
}

// leaveToTasks counts the changed documents as in flight, and returns the others.
func (j *Job) leaveToTasks(batch []*Comparison, changed func(*Comparison) bool) (unchanged []*Comparison, err error) {
	for _, c := range batch {
		if !changed(c) {
			unchanged = append(unchanged, c)
			continue
		}
		j.Report.InFlight++
		if err := j.ruleOut(jobs.Superseded, c.Address, c.newest, "its object has changed meanwhile"); err != nil {
			return nil, err
		}
	}
	return unchanged, nil
}

var errNotRepeatable = errors.New("a transform gives another result each time")

// makeDocuments gives each comparison that has a record its document, or a fault.
func makeDocuments(ctx context.Context, s *jobs.Session, batch []*Comparison) error {
	batch = slices.DeleteFunc(slices.Clone(batch), func(c *Comparison) bool { return c.message == nil })
	messages := make([]record.Message, len(batch))
	for i, c := range batch {
		messages[i] = *c.message
	}
	byMessage, err := process(ctx, s, messages)
	if err != nil {
		return err
	}
	for i, c := range batch {
		c.doc, c.Fault = c.pickDocument(byMessage[i])
	}
	return nil
}

// pickDocument returns, among a record's results, the document that the index had found.
func (c *Comparison) pickDocument(results []pipeline.Result) (*connector.Document, error) {
	fault := errNotRepeatable
	for _, result := range results {
		doc := result.Doc
		if result.Err != nil {
			fault = result.Err
		} else if doc != nil && addressOf(doc) == c.Address && doc.Delete == c.newest.is(flagDelete) {
			return doc, nil
		}
	}
	return nil, fault
}

// readBack finds what each comparison's objects should be, and what they are. Unlike a scan, a read sees every write.
func readBack(ctx context.Context, s *jobs.Session, batch []*Comparison) error {
	reader := s.Capabilities().Reader
	var reads ownedDocuments
	for _, c := range batch {
		if err := c.preview(ctx, s); err != nil {
			return err
		}
		c.stored, c.Unread = nil, reader == nil
		for _, id := range c.objectIDs() {
			reads.add(c, c.reference(id))
		}
	}
	if reader == nil {
		return nil
	}
	objects, err := reader.Read(ctx, reads.docs)
	if err != nil {
		return err
	}
	for i, o := range objects {
		c := reads.owners[i]
		// An ID that was asked for may by now be that of another document's chunk.
		if o != nil && (s.DocumentID(o) == c.ID || c.expects(o.ID)) {
			c.stored = append(c.stored, *o)
		}
	}
	return nil
}

// preview sets the objects that the document should be stored as.
func (c *Comparison) preview(ctx context.Context, s *jobs.Session) (err error) {
	if c.doc == nil || c.doc.Delete {
		return nil
	}
	c.expected, err = s.Preview(ctx, c.doc)
	if connector.IsRecordsFault(err) {
		c.doc, c.Fault = nil, err
		return nil
	}
	return err
}

// objectIDs returns each ID under which the store holds, or should hold, a part of the document.
func (c *Comparison) objectIDs() []string {
	ids := append([]string{c.ID}, c.storedIDs...)
	for _, o := range c.expected {
		ids = append(ids, o.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// ownedDocuments are the documents of one call to the sink, each with the comparison that it is for.
type ownedDocuments struct {
	docs   []*connector.Document
	owners []*Comparison
}

func (d *ownedDocuments) add(owner *Comparison, doc *connector.Document) {
	d.docs = append(d.docs, doc)
	d.owners = append(d.owners, owner)
}
