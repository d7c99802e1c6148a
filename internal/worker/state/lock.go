package state

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"vecsink/record"
)

// Workers take turns at the config topic through a lock that is kept in the topic itself. A worker
// appends a ticket, and holds the lock while its ticket is the oldest that has not ended. The ticket is
// also a fencing token: each record of a change names it, and is void if the ticket has ended.
//
// A lock record is a tombstone for the target state of a connector that cannot exist, as a name has
// no control characters. Java workers ignore it silently, and compaction removes it.
const (
	ticketPrefix = targetPrefix + "\tlock-"

	leaseHeader  = "vecsink.lease.1"  // opens a ticket; a duration
	endHeader    = "vecsink.end.1"    // ends a ticket; an outcome
	ticketHeader = "vecsink.ticket.1" // on each record of a change

	// endedTickets is the minimum number of ended tickets that are remembered. A late write is far fewer tickets behind.
	endedTickets = 10_000
)

// An outcome says how a ticket ended.
type outcome string

const (
	committed outcome = "committed" // after the last record of its change
	withdrawn outcome = "withdrawn" // by its worker
	revoked   outcome = "revoked"   // by another worker, after its lease
)

type ticket struct {
	id string
	// lease is how long the others wait once it holds the lock. Each measures it on its own clock.
	lease time.Duration
}

func newTicket(lease time.Duration) ticket { return ticket{rand.Text(), lease} }

func (t ticket) open() record.Message { return t.record(leaseHeader, t.lease.String()) }

func (t ticket) end(how outcome) record.Message { return t.record(endHeader, string(how)) }

func (t ticket) record(header, value string) record.Message {
	return withHeader(record.Message{Key: []byte(ticketPrefix + t.id)}, header, value)
}

// sign returns the records that make the change under this ticket, and end the ticket.
func (t ticket) sign(change Change) []record.Message {
	var records []record.Message
	for _, m := range change {
		records = append(records, withHeader(m, ticketHeader, t.id))
	}
	return append(records, t.end(committed))
}

func withHeader(m record.Message, key, value string) record.Message {
	m.Headers = append(slices.Clip(m.Headers), record.Header{Key: key, Value: record.Bytes([]byte(value))})
	return m
}

func header(m record.Message, key string) string {
	value, _ := record.LastHeader(m.Headers, key)
	return string(value.Bytes())
}

// A lock is the state of the tickets, as far as this worker has read the topic.
type lock struct {
	mu        sync.Mutex
	queue     []ticket      // the open tickets, oldest first
	heldSince time.Time     // when the first of them became the first
	moved     chan struct{} // closed and replaced when a ticket ends
	// The ended tickets, in two generations so that old ones can be dropped.
	ended, endedBefore map[string]outcome
}

func newLock() *lock { return &lock{moved: make(chan struct{}), ended: map[string]outcome{}} }

// apply updates the lock from a record of the config topic, and reports whether it was a lock record.
func (l *lock) apply(m record.Message) bool {
	id, ours := strings.CutPrefix(string(m.Key), ticketPrefix)
	if !ours {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outcomeOf(id) != "" { // only the first end counts
		return true
	}
	place := slices.IndexFunc(l.queue, func(t ticket) bool { return t.id == id })
	if how := header(m, endHeader); how != "" {
		l.end(id, place, outcome(how))
		return true
	}
	lease, err := time.ParseDuration(header(m, leaseHeader))
	if err != nil || place >= 0 { // a producer's retry may open a ticket twice
		return true
	}
	if len(l.queue) == 0 {
		l.heldSince = time.Now()
	}
	l.queue = append(l.queue, ticket{id, lease})
	return true
}

func (l *lock) end(id string, place int, how outcome) {
	if len(l.ended) == endedTickets {
		l.ended, l.endedBefore = map[string]outcome{}, l.ended
	}
	l.ended[id] = how
	if place >= 0 {
		l.queue = slices.Delete(l.queue, place, place+1)
	}
	if place == 0 {
		l.heldSince = time.Now()
	}
	close(l.moved)
	l.moved = make(chan struct{})
}

func (l *lock) outcomeOf(id string) outcome {
	if how, found := l.ended[id]; found {
		return how
	}
	return l.endedBefore[id]
}

// outcome returns how the ticket ended, or "" if it has not.
func (l *lock) outcome(id string) outcome {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outcomeOf(id)
}

// holder returns the ticket that holds the lock, if any, when its lease runs out, and a channel that
// is closed when that may have changed.
func (l *lock) holder() (holder ticket, expires time.Time, moved <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) > 0 {
		holder = l.queue[0]
	}
	return holder, l.heldSince.Add(holder.lease), l.moved
}
