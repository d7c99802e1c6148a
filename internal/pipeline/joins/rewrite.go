package joins

import (
	"context"
	"maps"
	"slices"

	"vecsink/internal/pipeline/rowstore"
	"vecsink/record"
)

// A Rewrite is a main row whose document must be made again.
type Rewrite struct {
	// Message is the row's last record, as it was in the topic.
	Message record.Message
	// Ticket stands in for the message's position, which has long been committed. Tickets count a task's
	// rewrites in a partition of their own. The task must pass them to [Task.Done] in order.
	Ticket record.Message

	filled       []record.Field
	hasAllFields bool
}

const ticketPartition = -2

// IsTicket reports whether the message is a rewrite's ticket.
func IsTicket(m *record.Message) bool { return m.Partition == ticketPartition }

func (t *Task) newRewrite(r *row, b *body) Rewrite {
	return Rewrite{Message: r.message(t.Main, b), filled: b.columns.Fields(), hasAllFields: b.hasAllFields}
}

// Complete takes the converted message, and fills in the columns that it leaves out, as they were filled in when it was polled.
func (w *Rewrite) Complete(r *record.Record) (bytes int) {
	columns := RowIn(r).Fields()
	for _, f := range w.filled {
		if i := record.Index(columns, f.Name); i >= 0 {
			columns[i].Value = f.Value
			bytes += f.Value.Size()
		}
	}
	r.HasAllFields = w.hasAllFields
	return bytes
}

// A pass is the rewrites for some notices. Its fields are guarded by Task.mu.
type pass struct {
	upTo  cursor // the last of those notices; never changed in place
	scans int    // those that are not finished
	// ticketsEnd is set when the last scan finishes. The pass is done once all lower tickets are.
	ticketsEnd int64
}

// A scan goes through the rows on the parent side of a join key or, without a key, through all main rows.
type scan struct {
	key  joinKey
	from string
	pass *pass
}

// A rewriter finds the main rows that notices lead to. Its scans take turns, a page at a
// time, so that a join key with a million rows needs little memory and delays no other.
type rewriter struct {
	read    cursor // the last notices that have become scans
	scans   []scan // the next one is first
	tickets int64
	// owned has the main partitions as links name them, and outOfDate those in which every document is due.
	owned     map[string]bool
	outOfDate []int32
}

// These bound the work between two polls, and the scans that wait.
const (
	workBytes   = 1 << 20
	workEntries = 2000
	maxScans    = 10_000
	maxPasses   = 1000
)

// planRewrites starts the rewriter where the slowest of the task's main partitions is. It needs t.writing.
func (t *Task) planRewrites(all checkpoints) {
	w := &t.rewriter
	w.read, w.owned = all.published(), map[string]bool{}
	for _, p := range t.partitions {
		if !p.isMain {
			continue
		}
		w.owned[string(partitionValue(p.Index))] = true
		switch {
		case p.cp.Rewritten == nil: // it has no rows yet
			p.cp.Rewritten, p.cp.Written = all.published(), t.fingerprint
		case t.needsFullRewrite(&p.cp, all):
			w.outOfDate = append(w.outOfDate, p.Index)
		default:
			for journal, number := range w.read {
				w.read[journal] = min(number, p.cp.Rewritten[journal])
			}
		}
	}
	if w.outOfDate != nil {
		t.addScans([]joinKey{""})
	}
}

// nextRewrites returns some rewrites, and reports whether more may be due.
func (t *Task) nextRewrites(ctx context.Context) (rewrites []Rewrite, more bool, err error) {
	w := &t.rewriter
	if w.owned == nil {
		return nil, false, nil
	}
	more, err = t.readNotices(ctx)
	found := &foundRows{seen: map[string]bool{}}
	for err == nil && len(w.scans) > 0 && !found.isFull() {
		err = t.continueScan(ctx, found)
	}
	if len(found.rewrites) > 0 { // they have their tickets, and the scan that failed meets its error again
		return found.rewrites, true, nil
	}
	return nil, more || len(w.scans) > 0, err
}

// readNotices turns published notices into scans, and reports whether some are left.
func (t *Task) readNotices(ctx context.Context) (more bool, err error) {
	w := &t.rewriter
	t.mu.Lock()
	published := t.published
	t.mu.Unlock()
	read := maps.Clone(w.read)
	var keys []joinKey
	for journal, last := range published {
		for read[journal] < last && len(w.scans)+len(keys) < maxScans {
			n, err := t.notice(ctx, journal, read[journal]+1)
			if err != nil {
				return true, err
			}
			keys = append(keys, n...)
			read[journal]++
		}
	}
	if !w.read.covers(read) {
		w.read = read
		slices.Sort(keys)
		t.addScans(slices.Compact(keys))
	}
	return !read.covers(published), nil
}

// addScans adds the pass for the notices that have just been read.
func (t *Task) addScans(keys []joinKey) {
	w := &t.rewriter
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.passes) < maxPasses { // otherwise the last one takes these too, as all wait for a long one
		t.passes = append(t.passes, &pass{})
	}
	p := t.passes[len(t.passes)-1]
	p.upTo, p.scans, p.ticketsEnd = w.read, p.scans+len(keys), w.tickets
	for _, key := range keys {
		w.scans = append(w.scans, scan{key: key, pass: p})
	}
}

// foundRows is the work for one call of Next.
type foundRows struct {
	rewrites       []Rewrite
	seen           map[string]bool // the rows' keys
	entries, bytes int
}

func (f *foundRows) isFull() bool { return f.entries >= workEntries || f.bytes >= workBytes }

// continueScan reads a page of the first scan, and then puts that last. After an error the page is read again.
func (t *Task) continueScan(ctx context.Context, found *foundRows) error {
	w := &t.rewriter
	s := w.scans[0]
	prefix, j := rowsOf(t.Main), t.named(s.key.joinName())
	if s.key != "" {
		prefix = linksOf(parentSide, s.key)
	}
	page, err := t.values.Page(ctx, prefix, max(prefix, s.from), pageSize)
	if err != nil {
		return err
	}
	found.entries += 1 + len(page)
	var further []scan
	s.from = after(page)
	for _, e := range page {
		if found.bytes >= workBytes {
			s.from = e.Key
			break
		}
		if j != nil && j.parent != nil {
			further, err = t.appendParentScan(ctx, further, j.parent, idIn(e.Key), s.pass)
		} else if s.key == "" || w.owned[string(e.Value)] {
			err = t.addRewrite(ctx, found, s.key, e)
		}
		if err != nil {
			return err
		}
	}
	// The scans that this page leads to go first, so that they do not pile up.
	w.scans = w.scans[1:]
	w.scans = slices.Insert(w.scans, 0, further...)
	t.mu.Lock()
	defer t.mu.Unlock()
	s.pass.scans += len(further)
	if s.from != "" {
		w.scans = append(w.scans, s)
	} else {
		s.pass.scans--
		s.pass.ticketsEnd = w.tickets
	}
	return nil
}

// appendParentScan goes from a row of a join, on which another join has changed, to the rows that hold it in turn.
func (t *Task) appendParentScan(ctx context.Context, scans []scan, j *Join, id string, p *pass) ([]scan, error) {
	r, err := t.row(ctx, rowsOf(j.Topic)+id)
	if r == nil || err != nil {
		return scans, err
	}
	for _, l := range r.links {
		if l.side == childSide && l.key.joinName() == j.Name {
			scans = append(scans, scan{key: l.key, pass: p})
		}
	}
	return scans, nil
}

// addRewrite adds the main row that an entry of a scan names, if the scan applies to that row.
func (t *Task) addRewrite(ctx context.Context, found *foundRows, key joinKey, e rowstore.Entry) error {
	w := &t.rewriter
	entryKey := rowsOf(t.Main) + idIn(e.Key)
	if found.seen[entryKey] {
		return nil
	}
	r, err := t.row(ctx, entryKey)
	if r == nil || err != nil {
		return err
	}
	applies := r.has(parentSide, key) && w.owned[string(partitionValue(r.partition))]
	if key == "" {
		applies = r.exists() && slices.Contains(w.outOfDate, r.partition)
	}
	if !applies {
		return nil
	}
	b, err := t.body(ctx, entryKey, r)
	if err != nil {
		return err
	}
	rewrite := t.newRewrite(r, b)
	rewrite.Ticket = record.Message{Topic: t.Main, Partition: ticketPartition, Offset: w.tickets}
	w.tickets++
	found.rewrites, found.seen[entryKey] = append(found.rewrites, rewrite), true
	found.bytes += len(r.body)
	return nil
}
