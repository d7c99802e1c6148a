package state

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"vecsink/internal/wake"
	"vecsink/record"
)

const (
	// firstLease is how long a worker that dies while it holds the lock delays the others.
	firstLease = 5 * time.Second
	// withdrawTime bounds the attempt to give up a ticket. If that fails, its lease runs out.
	withdrawTime = 2 * time.Second

	// restatesHeader names the connector whose state this record and the next ones write again.
	restatesHeader = "vecsink.restates.1"
)

// A KafkaError is an edit's failure to read or write the topic.
type KafkaError struct {
	Cause error
	// Sent says that the change may have been stored.
	Sent bool
}

func (e *KafkaError) Error() string {
	if e.Sent {
		return "the change may or may not be stored: " + e.Cause.Error()
	}
	return "nothing was changed: " + e.Cause.Error()
}

var errRevoked = errors.New("another worker has taken the lock")

// Edit runs one read-modify-write, during which no other worker writes. decide reads the store and returns
// the change. It is called again if it was so slow that another worker took the lock, so it must have no
// effect of its own. Edit returns once the store holds the change. Its error is decide's or a [KafkaError].
func (c *Configs) Edit(ctx context.Context, decide func() (Change, error)) error {
	// With one ticket at a time, a worker that dies costs the others one lease.
	if err := c.editing.Acquire(ctx, 1); err != nil {
		return &KafkaError{Cause: err}
	}
	defer c.editing.Release(1)
	// The lease grows, so that two slow workers do not take the lock from each other for ever.
	for lease := c.lease; ; lease *= 2 {
		if err := c.editWith(ctx, newTicket(lease), decide); !errors.Is(err, errRevoked) {
			return err
		}
	}
}

func (c *Configs) editWith(ctx context.Context, t ticket, decide func() (Change, error)) error {
	defer c.withdraw(ctx, t)
	if err := c.acquire(ctx, t); err != nil {
		return &KafkaError{Cause: err}
	}
	if c.lock.outcome(t.id) != "" {
		return errRevoked
	}
	restated := c.restatements()
	change, err := decide()
	if err != nil {
		return err
	}
	if c.lock.outcome(t.id) != "" {
		return errRevoked
	}
	if err := c.Write(ctx, t.sign(slices.Concat(restated, change))); err != nil {
		return &KafkaError{Cause: err, Sent: true}
	}
	if c.lock.outcome(t.id) != committed {
		return errRevoked
	}
	return nil
}

// acquire returns once the ticket holds the lock, or has ended. The store then has every earlier holder's change.
func (c *Configs) acquire(ctx context.Context, t ticket) error {
	if err := c.Write(ctx, []record.Message{t.open()}); err != nil {
		return err
	}
	for {
		holder, expires, moved := c.lock.holder()
		if holder == t || c.lock.outcome(t.id) != "" {
			return nil
		}
		select {
		case <-moved:
		case <-time.After(time.Until(expires)):
			c.Log.Warn("taking the config topic's lock from a worker that has held it too long", "lease", holder.lease)
			if err := c.Write(ctx, []record.Message{holder.end(revoked)}); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// withdraw ends the ticket if it is still open, even if ctx has ended. That also voids a change that is still on its way.
func (c *Configs) withdraw(ctx context.Context, t ticket) {
	if c.lock.outcome(t.id) != "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTime)
	defer cancel()
	_ = c.Write(ctx, []record.Message{t.end(withdrawn)}) // if this fails, the ticket's lease runs out
}

// admit reports whether a config record is valid. It is void if its ticket had already ended, and
// the state of its connector must then be written again; see [Configs.Restate].
func (c *Configs) admit(m record.Message) bool {
	void := c.lock.outcome(header(m, ticketHeader)) != ""
	c.mu.Lock()
	defer c.mu.Unlock()
	if !void {
		delete(c.overwritten, header(m, restatesHeader))
		return true
	}
	for _, prefix := range []string{connectorPrefix, commitPrefix, targetPrefix} { // task records come with a commit
		if name, ok := strings.CutPrefix(string(m.Key), prefix); ok {
			c.overwritten[name] = true
			wake.Signal(c.voided)
		}
	}
	return false
}

// restatements returns records that give each overwritten connector its valid state again.
func (c *Configs) restatements() (all Change) {
	c.mu.RLock()
	names := slices.Sorted(maps.Keys(c.overwritten))
	c.mu.RUnlock()
	for _, name := range names {
		change := Change{}.Delete(name)
		if now, exists := c.Get(name); exists {
			change = Change{}.SuspendedTarget(name, now.Asked(), now.Suspension.Until).Config(name, now.Config).Tasks(name, now.TaskConfigs)
		}
		change[0] = withHeader(change[0], restatesHeader, name)
		all = append(all, change...)
	}
	return all
}

// Restate runs until ctx ends. After a void record it writes that connector's state again, since Java
// workers and compaction know nothing of tickets, and take the last record of a key for its value.
func (c *Configs) Restate(ctx context.Context) {
	for {
		select {
		case <-c.voided:
		case <-ctx.Done():
			return
		}
		if len(c.restatements()) == 0 {
			continue
		}
		// Every edit begins with the restatements.
		if err := c.Edit(ctx, func() (Change, error) { return nil, nil }); err != nil && ctx.Err() == nil {
			c.Log.Warn("cannot write over a late record in the config topic; retrying", "cause", err)
			wake.Signal(c.voided)
			wake.Sleep(ctx, time.Second)
		}
	}
}
