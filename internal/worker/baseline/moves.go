package baseline

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"vecsink/internal/source"
)

// Kafka orders records only within a partition. Once a key has records in two, a backlog can make a
// task store the older one last. A worker prevents that among its own tasks (see package newest),
// but it cannot know what another worker, or its own last run, has stored. So the baseline records
// each sign that keys have moved, and the connector counts as unverified until a verify has
// compared the store with those records.

// A Move says that some keys of a topic may have records in more than one partition. It is
// recorded once for each number of partitions, as a producer with a partitioner of its own
// gives the same signs for ever.
type Move struct {
	Topic      string `json:"topic"`
	Partitions int    `json:"partitions"`
	// Ends holds each partition's end offset soon after the move was noticed. A verify counts only if
	// the connector had committed that far. It is nil until [Store.ObservePartitions] has been called.
	Ends map[int32]int64 `json:"ends,omitempty"`
	// Resolved is set once a verify has found the store right, or the user has accepted the risk.
	Resolved bool `json:"resolved,omitempty"`
}

// A partitionCount is the number of partitions that a topic had when it was last observed.
type partitionCount struct {
	Count int `json:"count"`
}

func moveEntry(topic string) string { return "move." + topic }

func partitionsEntry(topic string) string { return "partitions." + topic }

// Code returns the value of accept.changes that accepts the move without a verify.
func (m Move) Code() string { return digest("move", m.Topic, strconv.Itoa(m.Partitions))[:codeLength] }

// NoteMisplacedKey records that a task has read a key from another partition than producers' usual
// partitioners would choose among that many. The task must call it before it commits that record.
func (s *Store) NoteMisplacedKey(ctx context.Context, topic string, partitions int) error {
	b := s.Get()
	if known := b.entry(moveEntry(topic)).Move; known != nil && known.Partitions == partitions {
		return nil
	}
	return s.write(ctx, b.epoch, edit{moveEntry(topic): {Move: &Move{Topic: topic, Partitions: partitions}}})
}

// ObservePartitions takes all partitions of the connector's topics, as they are now. It records a move for
// each topic that has gained partitions, and resolves the moves whose codes are accepted.
// It writes nothing while nothing changes.
func (s *Store) ObservePartitions(ctx context.Context, spans []source.Span, accepted []string) error {
	b, changes := s.Get(), edit{}
	if !b.Exists {
		return nil
	}
	for topic, ends := range endsByTopic(spans) {
		last, move := b.entry(partitionsEntry(topic)).Partitions, b.entry(moveEntry(topic)).Move
		if last == nil || last.Count != len(ends) {
			changes[partitionsEntry(topic)] = &entry{Partitions: &partitionCount{len(ends)}}
		}
		grown := last != nil && len(ends) > last.Count && !isEmpty(ends)
		switch {
		case grown && (move == nil || move.Partitions < len(ends)):
			move = &Move{Topic: topic, Partitions: len(ends), Ends: ends}
		case move == nil || move.Resolved:
			continue
		case move.Ends == nil:
			move = &Move{Topic: topic, Partitions: move.Partitions, Ends: ends}
		case slices.Contains(accepted, move.Code()):
			move = move.resolved()
		default:
			continue
		}
		// The move goes first: if only the new count were stored, the growth would be forgotten.
		if err := s.write(ctx, b.epoch, edit{moveEntry(topic): {Move: move}}); err != nil {
			return err
		}
	}
	return s.write(ctx, b.epoch, changes)
}

func (m Move) resolved() *Move {
	m.Resolved = true
	return &m
}

func endsByTopic(spans []source.Span) map[string]map[int32]int64 {
	ends := map[string]map[int32]int64{}
	for _, span := range spans {
		if ends[span.Topic] == nil {
			ends[span.Topic] = map[int32]int64{}
		}
		ends[span.Topic][span.Partition] = span.End
	}
	return ends
}

func isEmpty(ends map[int32]int64) bool {
	for _, end := range ends {
		if end > 0 {
			return false
		}
	}
	return true
}

// withoutLaterMoves leaves out the topics whose keys may have moved after a verify began, when the baseline was began.
func (b *Baseline) withoutLaterMoves(began *Baseline, spans []source.Span) []source.Span {
	endsThen := endsByTopic(spans)
	return slices.DeleteFunc(slices.Clone(spans), func(span source.Span) bool {
		move, known := b.entry(moveEntry(span.Topic)).Move, began.entry(moveEntry(span.Topic)).Move
		if move == nil || known != nil && known.Partitions == move.Partitions {
			return false
		}
		// A move that was recorded later is still covered if the topic has not changed since.
		return !maps.Equal(move.Ends, endsThen[span.Topic])
	})
}

func (m Move) isCoveredBy(spans []source.Span) bool {
	if m.Ends == nil {
		return false
	}
	for _, span := range spans {
		// A partition can have become shorter since, if the topic was created again.
		if span.Topic == m.Topic && span.Next < min(m.Ends[span.Partition], span.End) {
			return false
		}
	}
	return true
}

// hasOnlyPositionalIDs reports whether each record has an object of its own, so that order does not matter.
func (b *Baseline) hasOnlyPositionalIDs() bool {
	for _, sentinels := range b.sentinels {
		if slices.ContainsFunc(sentinels, func(s Sentinel) bool { return !s.Positional }) {
			return false
		}
	}
	return len(b.sentinels) > 0
}
