package inspect

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"vecsink/connector"
	"vecsink/internal/jobs/spill"
	"vecsink/internal/source"
	"vecsink/internal/worker"
)

// The kinds of finding of Verify. The first four are drift.
const (
	Missing  = "missing"
	Stale    = "stale"
	Leftover = "leftover"
	// Unfindable is an object that the store holds, and that a search misses.
	Unfindable = "unfindable"
	// Unattributed is an object that no record in the topics accounts for.
	Unattributed = "unattributed"
	// DeadLetter is an object that lacks a version which went to the dead letter topic.
	DeadLetter = "dead_letter"
)

// The kinds of finding of Replay.
const (
	Replayed   = "replayed"
	Present    = "present"
	Superseded = "superseded"
	Skipped    = "skipped"
	Bad        = "bad"
	// Unplaced is a letter that cannot be shown to be its object's newest version.
	Unplaced = "unplaced"
)

// A Finding is about one object, or one dead letter.
type Finding struct {
	Kind       string `json:"kind"`
	Collection string `json:"collection,omitempty"`
	Tenant     string `json:"tenant,omitempty"`
	ID         string `json:"id,omitempty"`
	Key        string `json:"key,omitempty"`
	Origin     string `json:"origin,omitempty"` // topic/partition@offset
	Letter     string `json:"letter,omitempty"` // partition@offset
	Detail     string `json:"detail,omitempty"`
	Repaired   bool   `json:"repaired,omitempty"`
}

// Progress is how far a step is. Total is 0 if unknown.
type Progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// An Observer follows long work.
type Observer interface {
	// Progress is called often, and must not block.
	Progress(Progress)
	// Found may block. Its error ends the work.
	Found(Finding) error
}

// A Result sums up a Verify or a Replay.
type Result struct {
	Counts  map[string]int64 `json:"counts"` // findings, by kind
	Records int64            `json:"records"`
	Objects int64            `json:"objects"`
	// Searched counts the objects that were searched for, in a store that can lose index entries.
	Searched int64 `json:"searched"`
	// InFlight counts the objects that were not judged, as they have a record that was not committed.
	InFlight int64    `json:"in_flight"`
	Repaired int64    `json:"repaired"`
	Notes    []string `json:"notes"`
}

// An Event is one line of a stream, and has one of these. The last has a Result or an Error.
type Event struct {
	Progress *Progress `json:"progress,omitempty"`
	Finding  *Finding  `json:"finding,omitempty"`
	Result   *Result   `json:"result,omitempty"`
	Error    string    `json:"error,omitempty"`
}

// A run is one Verify or Replay. Both find the objects whose newest record the store may
// not hold, and then look at those in full:
//
//  1. survey.go reads the topics and the store into entries, sorted by object, and pairs.go
//     marks the records that have a dead letter.
//  2. judge.go folds each object's entries, and picks the suspects.
//  3. suspects.go fetches their records again.
//  4. confirm.go compares them with the store, and mend.go writes them.
//  5. findable.go searches for the stored objects, and has the lost ones indexed again.
//
// What has been committed when the run starts is in the store, so only that is judged. An
// object with any later record is left to the task.
type run struct {
	Result
	replay       bool // look only at records that have a dead letter
	writes       bool
	unattributed bool // take unattributed objects for left over

	view     worker.Handle
	dry      *worker.Session
	observer Observer
	progress Progress

	topics, letters browser
	group           source.Offsets
	logs            []*log
	logIndex        map[source.Partition]int64
	shards          []shard
	shardIndex      map[shard]uint32

	lettered sieve // of fingerprints
	touched  sieve // of the objects and keys of records that are in flight

	// pairs matches letters with records, and byObject feeds the judge. For the others, see suspects.go.
	pairs, byObject, wanted, cases *spill.Sorter
	suspects, unsteady, others     int64
	refused                        int64 // committed records that the present config finds bad

	mender
	indexCheck
}

// A log is a partition that the connector reads.
type log struct {
	source.Range       // as it was at the start
	committed    int64 // at the start
	next         int64 // how far it has been read
	// horizon is the timestamp of its first record. What has expired is taken to be older.
	horizon int64
	// sharesKeys says that one of its objects also has records in another partition of its topic.
	sharesKeys bool
	feeds      map[string]bool // the collections that its records go to
}

type shard struct{ collection, tenant string }

// An address names a document's objects: a shard's index, then the document's ID.
type address string

func (r *run) addressOf(in shard, id string) address {
	index, known := r.shardIndex[in]
	if !known {
		in = shard{strings.Clone(in.collection), strings.Clone(in.tenant)}
		index, r.shards = uint32(len(r.shards)), append(r.shards, in)
		r.shardIndex[in] = index
	}
	return address(append(binary.BigEndian.AppendUint32(nil, index), id...))
}

func (r *run) addressOfDoc(doc *connector.Document) address {
	return r.addressOf(shard{doc.Collection, doc.Tenant}, doc.StoreID())
}

func (r *run) locate(at address) (in shard, id string) {
	return r.shards[binary.BigEndian.Uint32([]byte(at[:4]))], string(at[4:])
}

// VerifyOptions say what Verify may change.
type VerifyOptions struct {
	Repair bool `json:"repair"`
	// Unattributed makes the objects that no record accounts for count as left over.
	Unattributed bool `json:"include_unattributed"`
	// SearchAll checks that every object can be found, and not just a sample.
	SearchAll bool `json:"search_all"`
}

// Verify compares a connector's store with its topics.
func Verify(ctx context.Context, v worker.Handle, options VerifyOptions, observer Observer) (*Result, error) {
	r := &run{view: v, observer: observer, writes: options.Repair, unattributed: options.Unattributed}
	r.searchAll = options.SearchAll
	return r.do(ctx)
}

// ReplayOptions say what Replay may change.
type ReplayOptions struct {
	DryRun bool `json:"dry_run"`
}

// Replay writes each dead letter that the config now takes, unless its object has a newer version.
func Replay(ctx context.Context, v worker.Handle, options ReplayOptions, observer Observer) (*Result, error) {
	return (&run{view: v, observer: observer, replay: true, writes: !options.DryRun}).do(ctx)
}

var errNoScan = &worker.RefusedError{Reason: "this connector's sink cannot list what it has written, so there is nothing to compare"}

func (r *run) do(ctx context.Context) (_ *Result, err error) {
	r.dry, err = r.view.Open(ctx, true)
	if err != nil {
		return nil, err
	}
	defer r.dry.Close()
	r.dry.ReadWholeTopics()
	if r.dry.Capabilities().Scanner == nil && !r.replay {
		return nil, errNoScan
	}
	if r.replay || r.dry.DeadLetterTopic != "" {
		r.letters.Log, err = r.dry.DeadLetterLog()
		if r.dry.DeadLetterTopic == "" {
			return nil, err
		}
	}
	r.Result = Result{Counts: map[string]int64{}, Notes: []string{}}
	r.logIndex, r.shardIndex = map[source.Partition]int64{}, map[shard]uint32{}
	const sortMemory = 16 << 20
	for _, sorter := range []**spill.Sorter{&r.pairs, &r.byObject, &r.wanted, &r.cases} {
		*sorter = spill.New(sortMemory)
		defer (*sorter).Close()
	}
	for _, step := range []func(context.Context) error{r.survey, r.judge, r.fetchSuspects, r.confirmSuspects, r.checkIndexes} {
		if err == nil {
			err = step(ctx)
		}
	}
	err = errors.Join(err, r.finishMending(ctx))
	if err != nil {
		return nil, r.dry.Redact(err)
	}
	r.addNotes()
	return &r.Result, nil
}

func (r *run) addNotes() {
	note := func(when bool, format string, args ...any) {
		if when {
			r.Notes = append(r.Notes, r.dry.Mask(fmt.Sprintf(format, args...)))
		}
	}
	var expired int64
	for _, l := range r.logs {
		expired += l.From
	}
	note(len(r.logs) == 0, "none of the connector's topics exists")
	note(r.others > 0, "dead letters of other connectors were passed over: %d", r.others)
	note(!r.replay && expired > 0, "the topics no longer hold their first %d offsets, so objects that only those wrote cannot be attributed", expired)
	note(!r.replay && r.refused > 0, "records that are bad under the present config were not compared: %d; see vecsink try and vecsink dlq", r.refused)
	note(r.unsteady > 0, "the content of some objects was not compared, as a transform gives them another result each time: %d", r.unsteady)
}

func (r *run) begin(step string, total int64) {
	r.progress = Progress{Step: step, Total: total}
	r.observer.Progress(r.progress)
}

func (r *run) advance(n int64) {
	r.progress.Done += n
	r.observer.Progress(r.progress)
}

// finding returns one about an object and a record, of which either may be left out.
func (r *run) finding(kind string, at address, v *version, detail string) Finding {
	f := Finding{Kind: kind, Detail: detail}
	if at != "" {
		in, id := r.locate(at)
		f.Collection, f.Tenant, f.ID = in.collection, in.tenant, id
	}
	if v != nil && v.Log >= 0 {
		f.Origin = originOf(r.logs[v.Log].Topic, r.logs[v.Log].Index, v.Offset)
	}
	if v != nil && v.is(flagLettered) {
		f.Letter = fmt.Sprintf("%d@%d", v.LetterPartition, v.LetterOffset)
	}
	return f
}

func (r *run) report(f Finding) error {
	for _, text := range []*string{&f.Collection, &f.Tenant, &f.ID, &f.Origin, &f.Detail} {
		*text = r.dry.MaskData(*text)
	}
	r.Counts[f.Kind]++
	if f.Repaired {
		r.Repaired++
	}
	return r.observer.Found(f)
}

// reportLetter tells a replay what became of a record, if that has a dead letter.
func (r *run) reportLetter(kind string, at address, v *version, detail string) error {
	if !r.replay || !v.is(flagLettered) {
		return nil
	}
	return r.report(r.finding(kind, at, v, detail))
}
