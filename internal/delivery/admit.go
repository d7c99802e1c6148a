package delivery

import (
	"errors"
	"hash/maphash"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// admitAll has the sink prepare entries that are through the chain, and admits them in order.
func (p *pollLoop) admitAll(entries []entry) error {
	start := time.Now()
	p.prepared, p.blocked = 0, 0
	defer func() { p.prepareMeter.Observe(p.prepared, 0, time.Since(start)-p.blocked) }()

	together := p.plan.Capabilities().PrepareBatch != nil
	if together {
		if err := p.retry(func() error { return p.prepareBatch(entries) }); err != nil {
			return err
		}
	}
	for i := range entries {
		e := &entries[i]
		err := e.Err
		if e.HasDocument() && !together {
			err = p.prepare(e)
		}
		if err := p.admit(e, err); err != nil {
			return err
		}
		// Converted records can take many times the bytes of their poll, so the bound is checked within a poll too.
		if p.bufferedBytes > p.settings.InFlightBytes/4 {
			if err := p.waitForRoom(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pollLoop) prepare(e *entry) error {
	p.prepared++
	err := p.retry(func() error { return p.plan.Prepare(p.running, &e.Item) })
	if pipeline.IsBadRecord(err) {
		p.prepareMeter.ObserveRefusal()
	}
	return err
}

func (p *pollLoop) prepareBatch(entries []entry) error {
	var items []*pipeline.Item
	for i := range entries {
		if entries[i].HasDocument() {
			items = append(items, &entries[i].Item)
		}
	}
	if len(items) == 0 {
		return nil
	}
	p.prepared += len(items)
	err := p.plan.PrepareBatch(p.running, items)
	for _, it := range items {
		if pipeline.IsBadRecord(it.Err) {
			p.prepareMeter.ObserveRefusal()
		}
	}
	return err
}

// admit decides where an entry goes, given its error from the chain or the sink, and buffers it.
// It returns an error that the task does not tolerate.
func (p *pollLoop) admit(e *entry, err error) error {
	if err == nil && e.HasDocument() {
		if err := p.admitRemoval(e); err != nil {
			return err
		}
		return p.admitDocument(e)
	}
	// The entries of a window are freed only together, so this one lets go of its values now.
	e.Record, e.Doc = record.Record{}, connector.Document{}
	bad, isBad := errors.AsType[*pipeline.RecordError](err)
	switch {
	case err == nil:
		p.env.Counts[e.Outcome].Add(1)
		e.done = true
	case !isBad || !p.plan.Tolerates(bad):
		return err
	case p.becomesDeadLetter(bad):
		p.reportSkipped(bad)
		e.bad = bad
		p.forDeadLetter = append(p.forDeadLetter, e)
	default:
		p.reportSkipped(bad)
		e.done = true
	}
	p.buffer(e)
	return nil
}

// admitRemoval admits the delete of the object that the entry's row was before, if it has moved.
func (p *pollLoop) admitRemoval(e *entry) error {
	if e.Removal == nil {
		return nil
	}
	err := p.retry(func() error { return p.plan.PrepareRemoval(p.running, &e.Item) })
	if err != nil || e.Removal == nil {
		return err
	}
	removal := &entry{Item: *e.Removal, removal: true}
	removal.Doc.Record = &removal.Record
	e.Removal = nil
	return p.admitDocument(removal)
}

func (p *pollLoop) admitDocument(e *entry) error {
	barrier := e.Doc.Barrier
	if barrier {
		if err := p.drain(); err != nil {
			return err
		}
	}
	e.slow = p.settings.IsSlow != nil && p.settings.IsSlow(&e.Doc)
	lane := maphash.Bytes(p.seed, e.Doc.ID[:]) % uint64(len(p.forLane))
	p.forLane[lane] = append(p.forLane[lane], e)
	p.buffer(e)
	if barrier {
		return p.drain()
	}
	return nil
}

func (p *pollLoop) buffer(e *entry) {
	e.size = e.Size()
	p.buffered = append(p.buffered, e)
	p.bufferedBytes += e.size
}

// dispatch hands the buffered entries to the offset tracker, and then to the goroutines that write them.
func (p *pollLoop) dispatch() {
	p.offsets.add(p.buffered)
	p.buffered, p.bufferedBytes = emptied(p.buffered), 0
	for i, entries := range p.forLane {
		if len(entries) > 0 {
			p.laneQueues[i].push(entries...)
			p.forLane[i] = emptied(entries)
		}
	}
	if len(p.forDeadLetter) > 0 {
		p.deadLetters.push(p.forDeadLetter...)
		p.forDeadLetter = emptied(p.forDeadLetter)
	}
}

// emptied returns s without elements, so that its array can be reused and holds on to nothing.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
