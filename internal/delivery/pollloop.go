package delivery

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"vecsink/internal/metrics"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// A pollLoop is the one goroutine that polls an assignment, takes its messages through the pipeline
// in log order, and dispatches the results to the lanes and the dead letter writer.
type pollLoop struct {
	*assignment
	retrier *retrier
	chain   *pipeline.Chain
	seed    maphash.Seed // for choosing a lane

	// Admitted entries are buffered here until the next dispatch.
	buffered      []*entry // all of them, in poll order
	bufferedBytes int
	forLane       [][]*entry
	forDeadLetter []*entry

	prepareMeter *metrics.Stage
	prepared     int           // the documents that the current admitAll has prepared
	blocked      time.Duration // the time that it has spent waiting for the lanes
}

func newPollLoop(a *assignment) *pollLoop {
	return &pollLoop{
		assignment: a, retrier: a.newRetrier(), chain: a.plan.NewChain(a.rows, a.joins), seed: maphash.MakeSeed(),
		forLane: make([][]*entry, len(a.laneQueues)), prepareMeter: metrics.Of(a.plan.Host).Stage(pipeline.PrepareStage),
	}
}

func (p *pollLoop) run() error {
	defer p.dispatch()
	if err := p.awaitJoins(); err != nil {
		return err
	}
	for {
		if err := p.waitForRoom(); err != nil {
			return err
		}
		if err := p.processTruncates(); err != nil {
			return err
		}
		if err := p.processJoins(); err != nil {
			return err
		}
		messages, err := p.poll()
		if p.running.Err() != nil {
			return errStopped
		}
		if err != nil {
			return err
		}
		if err := p.process(messages); err != nil {
			return err
		}
	}
}

// poll returns the next messages. A poll of the source is bounded by bytes, so it holds few records
// if they are large. For a chain that overlaps its records, poll therefore joins several of them.
func (p *pollLoop) poll() ([]record.Message, error) {
	const (
		backlogBytes  = 512 << 10 // A smaller poll has emptied the source, so more is not worth waiting for.
		enoughRecords = 1000
		joinTimeout   = 200 * time.Millisecond
	)
	messages, err := p.rows.Poll(p.running)
	if err != nil || !p.chain.Overlaps {
		return messages, err
	}
	bytes := sizeOf(messages)
	if bytes < backlogBytes {
		return messages, nil
	}
	ctx, cancel := context.WithTimeout(p.running, joinTimeout)
	defer cancel()
	messages = slices.Clip(messages)
	for bytes < p.settings.InFlightBytes/2 && len(messages) < enoughRecords {
		more, err := p.rows.Poll(ctx)
		if more == nil && (err == nil || errors.Is(err, ctx.Err())) {
			break
		}
		if err != nil {
			return nil, err
		}
		messages = append(messages, more...)
		bytes += sizeOf(more)
	}
	return messages, nil
}

func sizeOf(messages []record.Message) (bytes int) {
	for i := range messages {
		bytes += messages[i].Size()
	}
	return bytes
}

// processTruncates processes the messages that apply truncates, as if they had been polled: a delete for
// each removed row, and then the later records again, whose offsets may have been committed already.
func (p *pollLoop) processTruncates() error {
	for {
		var messages []record.Message
		err := p.retry(func() (err error) {
			messages, err = p.rows.Sweep(p.running)
			return err
		})
		if err != nil || messages == nil {
			return err
		}
		if err := p.process(messages); err != nil {
			return err
		}
		if err := p.waitForRoom(); err != nil {
			return err
		}
	}
}

func (p *pollLoop) process(messages []record.Message) error {
	for window := range slices.Chunk(messages, p.chain.Window) {
		if err := p.processWindow(window); err != nil {
			return err
		}
	}
	return nil
}

func (p *pollLoop) processWindow(messages []record.Message) error {
	entries := make([]entry, len(messages))
	for i := range entries {
		entries[i].Message = &messages[i]
	}
	return p.processEntries(entries)
}

// processEntries takes entries through the chain, and admits each as it comes out.
func (p *pollLoop) processEntries(entries []entry) error {
	defer p.retrier.reset()
	items := make([]*pipeline.Item, len(entries))
	for i := range entries {
		items[i] = &entries[i].Item
	}
	for len(entries) > 0 {
		ready, stall := p.chain.Advance(p.running, items)
		if ready > 0 {
			p.retrier.reset()
		}
		truncated := ready > 0 && items[ready-1].Row == wholerow.Truncate
		err := p.admitAll(entries[:ready])
		switch {
		case err != nil:
		case stall != nil:
			err = p.backOff(stall)
		case truncated && p.joinsHaveStarted(): // until then a sweep could make documents from rows that are still missing
			err = p.processTruncates()
		}
		if err != nil {
			return err
		}
		entries, items = entries[ready:], items[ready:]
	}
	return nil
}

// backOff waits until a record that met a transient error is to be tried again. Earlier records are dispatched first.
func (p *pollLoop) backOff(stall error) error {
	p.dispatch()
	if !errors.Is(stall, wholerow.ErrInFlight) {
		return p.retrier.wait(p.running, stall)
	}
	if p.rows.AwaitInFlight(p.running) != nil {
		return errStopped
	}
	return nil
}

// retry repeats an attempt until it gives no transient error. Earlier records are dispatched before it backs off.
func (p *pollLoop) retry(attempt func() error) error {
	return p.retrier.do(p.running, func() error {
		err := attempt()
		if err != nil {
			p.dispatch()
		}
		return err
	})
}

// waitForRoom dispatches what is buffered, and waits until less than max.in.flight.bytes is in flight.
func (p *pollLoop) waitForRoom() error {
	p.dispatch()
	defer p.meterBlocked(time.Now())
	if p.rows.AwaitRoom(p.running, p.settings.InFlightBytes) != nil {
		return errStopped
	}
	return p.offsets.waitBelow(p.running, p.settings.InFlightBytes)
}

// drain dispatches what is buffered, and waits until every record so far is done.
func (p *pollLoop) drain() error {
	p.dispatch()
	defer p.meterBlocked(time.Now())
	return p.offsets.waitDrained(p.running)
}

func (p *pollLoop) meterBlocked(since time.Time) {
	blocked := time.Since(since)
	p.blocked += blocked
	metrics.Of(p.plan.Host).Blocked.Add(int64(blocked))
}
