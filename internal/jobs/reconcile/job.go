// Package reconcile finds the objects whose newest record the store may not hold, and writes them.
// Its memory does not grow with the topics or the store: what it must keep, it sorts on disk.
//
// A job uses its parts in this order:
//
//  1. A [Snapshot] fixes what is compared: the records that were committed when the job began.
//     An object with any later record is left to the connector's tasks.
//  2. An [Index] reads the dead letters, the records and the stored objects into small entries.
//     It sorts them by object, and sums each object up as a [History].
//  3. The job picks [Candidates] among those. Their records are fetched again, and each is
//     compared with the store in full, which gives a [Comparison].
//  4. The job decides on each comparison, and writes in [Turns] with the tasks.
package reconcile

import (
	"context"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// sortMemory is the number of bytes that each of a job's four sorters holds before it uses the disk.
const sortMemory = 16 << 20

// A Job is what the parts of one verify or replay share.
type Job struct {
	Connector jobs.Connector
	// Session is a dry run.
	Session  *jobs.Session
	Report   *jobs.Report
	Snapshot *Snapshot

	// OnDeadLetter is given a finding for each dead letter that the parts rule out, such as one
	// whose object has a newer version. It may be nil.
	OnDeadLetter func(jobs.Finding) error
}

// Start takes the snapshot for a job. session is a dry run of the connector, which the caller closes.
func Start(ctx context.Context, c jobs.Connector, session *jobs.Session, observer jobs.Observer) (*Job, error) {
	session.ReadWholeTopics()
	snapshot, err := takeSnapshot(ctx, c, session)
	if err != nil {
		return nil, err
	}
	job := &Job{Connector: c, Session: session, Report: jobs.NewReport(observer, session), Snapshot: snapshot}
	if len(snapshot.partitions) == 0 {
		job.Report.Notef("none of the connector's topics exists")
	}
	return job, nil
}

// An Address names a document: one object, or all the chunks of a long text.
type Address struct {
	Shard
	ID string
}

// A Shard is the unit in which a store lists its objects.
type Shard struct{ Collection, Tenant string }

func addressOf(doc *connector.Document) Address {
	return Address{Shard{doc.Collection, doc.Tenant}, doc.StoreID()}
}

// DocumentOf returns the address of the document that a stored object is, or is a chunk of.
func (j *Job) DocumentOf(o *connector.Object) Address {
	return Address{Shard{o.Collection, o.Tenant}, j.Session.DocumentID(o)}
}

// Finding returns a finding about the document.
func (a Address) Finding(kind, detail string) jobs.Finding {
	return jobs.Finding{Kind: kind, Collection: a.Collection, Tenant: a.Tenant, ID: a.ID, Detail: detail}
}

// finding returns a finding about a document and a record. The address may be zero, and the version nil.
func (j *Job) finding(kind string, at Address, v *version, detail string) jobs.Finding {
	f := at.Finding(kind, detail)
	if v != nil && v.Partition != unknownPartition {
		p := j.Snapshot.partitions[v.Partition]
		f.Origin = jobs.Origin(p.Topic, p.Index, v.Offset)
	}
	if v != nil && v.is(flagDeadLetter) {
		f.DeadLetter = fmt.Sprintf("%d@%d", v.DeadLetterPartition, v.DeadLetterOffset)
	}
	return f
}

// ruleOut says why a record will not be written. It does nothing for a record that has no dead letter.
func (j *Job) ruleOut(kind string, at Address, v *version, detail string) error {
	if j.OnDeadLetter == nil || v == nil || !v.is(flagDeadLetter) {
		return nil
	}
	return j.OnDeadLetter(j.finding(kind, at, v, detail))
}

// process is [jobs.Session.Process] with retries.
func process(ctx context.Context, s *jobs.Session, messages []record.Message) ([][]pipeline.Result, error) {
	return jobs.Retry(ctx, func() ([][]pipeline.Result, error) { return s.Process(ctx, messages) })
}
