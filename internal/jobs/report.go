package jobs

import "fmt"

// The kinds of finding that verify reports. The first four are drift.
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

// The kinds of finding that replay reports.
const (
	Replayed   = "replayed"
	Present    = "present"
	Superseded = "superseded"
	Skipped    = "skipped"
	Bad        = "bad"
	// Unplaced is a dead letter that cannot be shown to be its object's newest version.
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
	DeadLetter string `json:"letter,omitempty"` // partition@offset
	Detail     string `json:"detail,omitempty"`
	Repaired   bool   `json:"repaired,omitempty"`
}

// Progress is how far a step is. Total is 0 if unknown.
type Progress struct {
	Step  string `json:"step"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// An Observer follows a job while it runs.
type Observer interface {
	// Progress is called often, and must not block.
	Progress(Progress)
	// Found may block. Its error ends the job.
	Found(Finding) error
}

// A Result sums up a job.
type Result struct {
	Counts  map[string]int64 `json:"counts"` // findings, by kind
	Records int64            `json:"records"`
	Objects int64            `json:"objects"`
	// Searched counts the objects that were searched for, in a store that can lose index entries.
	Searched int64 `json:"searched"`
	// InFlight counts the objects that were not compared, as they have a record that was not committed.
	InFlight int64    `json:"in_flight"`
	Repaired int64    `json:"repaired"`
	Notes    []string `json:"notes"`
}

// An Event is one line of the stream in which the REST API reports a job. It has one of
// these fields, and the last has a Result or an Error.
type Event struct {
	Progress *Progress `json:"progress,omitempty"`
	Finding  *Finding  `json:"finding,omitempty"`
	Result   *Result   `json:"result,omitempty"`
	Error    string    `json:"error,omitempty"`
}

// A Report builds a job's Result, and keeps its observer informed. It masks all that passes through it.
type Report struct {
	Result
	observer Observer
	masker   Masker
	progress Progress
}

// NewReport returns an empty report.
func NewReport(observer Observer, masker Masker) *Report {
	return &Report{Result: Result{Counts: map[string]int64{}, Notes: []string{}}, observer: observer, masker: masker}
}

// Begin starts the next step. total is its amount of work, or 0 if that is unknown.
func (r *Report) Begin(step string, total int64) {
	r.progress = Progress{Step: step, Total: total}
	r.observer.Progress(r.progress)
}

// Advance adds to the work that the step has done.
func (r *Report) Advance(n int64) {
	r.progress.Done += n
	r.observer.Progress(r.progress)
}

// Add counts a finding, and passes it to the observer. The caller has masked its Key.
func (r *Report) Add(f Finding) error {
	for _, text := range []*string{&f.Collection, &f.Tenant, &f.ID, &f.Origin, &f.Detail} {
		*text = r.masker.MaskData(*text)
	}
	r.Counts[f.Kind]++
	if f.Repaired {
		r.Repaired++
	}
	return r.observer.Found(f)
}

// Notef adds a note to the result.
func (r *Report) Notef(format string, args ...any) {
	r.Notes = append(r.Notes, r.masker.Mask(fmt.Sprintf(format, args...)))
}
