package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker"
	"vecsink/record"
)

// A comparison is a suspect, looked at in full.
type comparison struct {
	*suspect
	doc              *connector.Document // nil for an unattributed object, and with a fault
	fault            error               // why the record gives no document for the object this time
	steady           bool                // whether it gives the same content as before
	expected, stored []connector.Object
	unread           bool // the sink cannot say what it holds
	finding          Finding
}

var errUnsteady = errors.New("a transform gives another result each time")

// resolve makes each suspect's document from its record.
func (r *run) resolve(ctx context.Context, s *worker.Session, batch []*comparison) error {
	batch = slices.DeleteFunc(slices.Clone(batch), func(c *comparison) bool { return c.message == nil })
	messages := make([]record.Message, len(batch))
	for i, c := range batch {
		messages[i] = *c.message
	}
	results, err := documents(ctx, s, messages)
	if err != nil {
		return err
	}
	for i, c := range batch {
		c.doc, c.fault = results[i].Doc, results[i].Err
		if c.fault == nil && (c.doc == nil || r.addressOfDoc(c.doc) != c.address() || c.doc.Delete != c.Last.is(flagDelete)) {
			c.doc, c.fault = nil, errUnsteady
		}
		if c.fault == nil && s == r.dry {
			_, sum, err := r.expect(ctx, c.doc)
			c.steady = err == nil && sum == c.Last.Sum
		}
	}
	return nil
}

// confirm reports, and mends if the run writes, the suspects that do differ.
func (r *run) confirm(ctx context.Context, suspects []*suspect) (err error) {
	defer r.advance(int64(len(suspects)))
	var batch []*comparison
	for _, s := range suspects {
		if s.Last == nil || s.message != nil {
			batch = append(batch, &comparison{suspect: s, steady: true})
		} else if err := r.passOver(s); err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return nil
	}
	if err := r.resolve(ctx, r.dry, batch); err != nil {
		return err
	}
	if _, err := patiently(ctx, func() (any, error) { return nil, r.readBack(ctx, r.dry, batch) }); err != nil {
		return err
	}
	batch, err = r.untouched(ctx, batch)
	if err != nil {
		return err
	}
	var mending []*comparison
	for _, c := range batch {
		switch write := r.decide(c); {
		case write && r.writes:
			mending = append(mending, c)
		case c.finding.Kind != "":
			if err := r.report(c.finding); err != nil {
				return err
			}
		}
	}
	return r.mend(ctx, mending)
}

// passOver leaves an object that has changed since the run began.
func (r *run) passOver(s *suspect) error {
	r.InFlight++
	if s.Last == nil {
		return nil
	}
	return r.reportLetter(Superseded, s.address(), s.Last, "its object has changed meanwhile")
}

// noteTouched adds the objects that records have come for until now.
func (r *run) noteTouched(ctx context.Context) error {
	err := r.catchUp(ctx, func(log int64, result pipeline.Result) error {
		if result.Doc != nil {
			r.touched.add(hash(string(r.addressOfDoc(result.Doc))))
		} else {
			r.touched.add(keyHash(log, result.Message))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.checkSteady(ctx)
}

// untouched returns those that no record has come for until now.
func (r *run) untouched(ctx context.Context, batch []*comparison) (left []*comparison, err error) {
	err = r.noteTouched(ctx)
	for i := 0; i < len(batch) && err == nil; i++ {
		c := batch[i]
		if last := c.Last; r.touched.has(hash(string(c.At))) || last != nil && last.Key != 0 && r.touched.has(last.Key) {
			err = r.passOver(c.suspect)
		} else {
			left = append(left, c)
		}
	}
	return left, err
}

// readBack finds what each suspect's objects should be, and what they are. Unlike a scan, a read sees every write.
func (r *run) readBack(ctx context.Context, s *worker.Session, batch []*comparison) error {
	var asked []*connector.Document
	var askers []*comparison
	for _, c := range batch {
		c.stored = nil
		if c.doc != nil && !c.doc.Delete {
			var err error
			c.expected, err = s.Preview(ctx, c.doc)
			if connector.IsRecordsFault(err) {
				c.doc, c.fault = nil, err
			} else if err != nil {
				return err
			}
		}
		in, owner := r.locate(c.address())
		ids := append([]string{owner}, c.Stored...)
		for _, o := range c.expected {
			ids = append(ids, o.ID)
		}
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			asked, askers = append(asked, (&connector.Object{Collection: in.collection, Tenant: in.tenant, ID: id}).Removal()), append(askers, c)
		}
	}
	reader := s.Capabilities().Reader
	if reader == nil {
		if !r.replay {
			return errors.New("this sink cannot read its objects back, so it cannot be verified")
		}
		for _, c := range batch {
			c.unread = true
		}
		return nil
	}
	objects, err := reader.Read(ctx, asked)
	for i := 0; i < len(objects) && err == nil; i++ {
		c, o := askers[i], objects[i]
		// Another document's chunk is that document's business.
		if _, owner := r.locate(c.address()); o != nil && (r.ownerOf(o) == owner || c.expects(o.ID)) {
			c.stored = append(c.stored, *o)
		}
	}
	return err
}

func indexOf(objects []connector.Object, id string) int {
	return slices.IndexFunc(objects, func(o connector.Object) bool { return o.ID == id })
}

func (c *comparison) expects(id string) bool { return indexOf(c.expected, id) >= 0 }

const shadowDetail = "a later record with its key is bad or filtered out under this config, and may be what the store holds"

const outlivedDetail = "a newer version may have expired from another partition or topic"

// outlived reports whether retention may have removed a newer version from another partition.
// A key is taken to stay in one partition of a topic until some are seen to move; an ID from a field need not stay.
func (r *run) outlived(c *comparison) bool {
	if c.doc == nil || c.doc.Positional || c.Older || len(c.stored) == 0 && !c.unread && !r.dry.Deletes() {
		return false
	}
	own := r.logs[c.Last.Log]
	return slices.ContainsFunc(r.logs, func(l *log) bool {
		return l != own && l.From > 0 && l.horizon > c.Last.Time && (l.Topic != own.Topic || c.doc.IDField != "" || l.sharesKeys) &&
			(l.feeds[c.doc.Collection] || r.dry.Collection(l.Topic) == r.dry.Collection(own.Topic))
	})
}

// decide sets the comparison's finding, if it has one, and reports whether to write.
func (r *run) decide(c *comparison) (write bool) {
	kind, detail := c.difference(r.awaitsVector)
	uncertain := c.shadowed && !c.Older && (len(c.stored) > 0 || c.unread)
	switch {
	case r.replay && c.fault != nil:
		kind, detail = Bad, why(r.dry, c.fault)
	case r.replay && kind == "" && !c.unread:
		kind = Present
	case r.replay && uncertain:
		kind, detail = Unplaced, shadowDetail
	case r.replay && r.outlived(c):
		kind, detail = Unplaced, outlivedDetail
	case r.replay && c.Last.is(flagExpired) && (len(c.stored) > 0 || c.unread || r.dry.Deletes()):
		kind, detail = Unplaced, "its record has expired from the topic, and so may a newer version or a tombstone"
	case r.replay:
		kind, detail, write = Replayed, "", true
	case c.fault != nil || kind == Stale && !c.steady:
		r.unsteady++
		return false
	case kind == "":
		return false
	case c.Excused:
		kind, detail = DeadLetter, "its newest version is a dead letter"
	case r.outlived(c) && !r.unattributed:
		kind, detail = Unattributed, "it does not match its record, but "+outlivedDetail
	case uncertain:
		detail += "; it is left as it is, since " + shadowDetail
	default:
		write = true
	}
	c.finding = r.finding(kind, c.address(), c.Last, detail)
	if c.message != nil {
		c.finding.Key = excerpt(r.dry, c.message.Key)
	}
	return write
}

// difference returns the kind of drift, or "" for none.
func (c *comparison) difference(awaitsVector func(*connector.Object) bool) (kind, detail string) {
	switch {
	case len(c.expected)+len(c.stored) == 0:
		return "", ""
	case len(c.stored) == 0:
		return Missing, ""
	case c.Last == nil:
		return Leftover, "no record in the topics accounts for it"
	case len(c.expected) == 0:
		return Leftover, "its newest record deletes it"
	}
	for i := range c.expected {
		want := &c.expected[i]
		at := indexOf(c.stored, want.ID)
		if at < 0 {
			return Stale, fmt.Sprintf("chunk %d is missing", i)
		}
		got := &c.stored[at]
		if want.Content() != got.Content() {
			return Stale, "it differs in " + strings.Join(differingFields(want, got), ", ")
		}
		if awaitsVector(want) && len(got.Vectors) == 0 {
			return Stale, "it has no vector"
		}
		for _, v := range want.Vectors { // the store may add vectors of its own
			stored, _ := got.Vector(v.Name)
			if !(&connector.Object{Vectors: []connector.Vector{v}}).SameVectors(&connector.Object{Vectors: []connector.Vector{stored}}) {
				return Stale, "its vector differs"
			}
		}
	}
	if len(c.stored) > len(c.expected) {
		return Stale, "it has chunks left over"
	}
	return "", ""
}

func differingFields(a, b *connector.Object) (names []string) {
	const most = 8
	content := func(o *connector.Object, name string) string {
		i := record.Index(o.Fields, name)
		return (&connector.Object{Fields: o.Fields[max(i, 0) : i+1]}).Content()
	}
	for _, f := range slices.Concat(a.Fields, b.Fields) {
		if len(names) < most && !slices.Contains(names, f.Name) && content(a, f.Name) != content(b, f.Name) {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return names
}
