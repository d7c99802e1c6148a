package baseline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vecsink/internal/source"
)

// Some events may leave stored objects wrong, yet are no reason to stop a connector. The
// baseline records them, and the connector counts as unverified until a verify leaves no drift
// or the user accepts the risk. They are keys that have moved (see [Move]), config changes
// that were let through as the fix for a bad record, objects that searches miss, and a collection that was found empty.

// A configFix records that settings were changed without a code, after a bad record.
type configFix struct {
	// Keys are those that have changed since the last verify.
	Keys []string `json:"keys"`
	Code string   `json:"code"`
}

const configFixEntry = "config-fix"

// fixEntry returns the entry that records the changes, with those of earlier fixes that are still unverified.
func (b *Baseline) fixEntry(changes []Change, accepted []string) *entry {
	fix := &configFix{Code: b.codeFor(changes)}
	if earlier := b.entry(configFixEntry).ConfigFix; earlier != nil && !slices.Contains(accepted, earlier.Code) {
		fix.Keys = slices.Clone(earlier.Keys)
	}
	for _, change := range changes {
		fix.Keys = append(fix.Keys, change.Key)
	}
	slices.Sort(fix.Keys)
	fix.Keys = slices.Compact(fix.Keys)
	return &entry{ConfigFix: fix}
}

// A Risk is one reason why the store may differ from the topics.
type Risk struct {
	Reason string
	// Code is the value of accept.changes that accepts the risk without a verify.
	Code string
	// SearchAll says that only a verify which searches for every object rules it out.
	SearchAll bool
}

// Unverified returns the risks that no verify has ruled out, except those with an accepted code.
// spans are the partitions of the topics that the connector reads now.
func (b *Baseline) Unverified(spans []source.Span, accepted []string) (risks []Risk) {
	if !b.Stored {
		return nil
	}
	risks = append(b.unfindable(), b.foundEmpty()...)
	if fix := b.entry(configFixEntry).ConfigFix; fix != nil {
		reason := fmt.Sprintf("Objects that were stored before the change to %s do not have that change", strings.Join(fix.Keys, ", "))
		risks = append(risks, Risk{Reason: reason, Code: fix.Code})
	}
	for _, move := range b.moves {
		isRead := slices.ContainsFunc(spans, func(span source.Span) bool { return span.Topic == move.Topic })
		if isRead && !move.Resolved && !b.hasOnlyPositionalIDs() {
			reason := fmt.Sprintf("Keys of the topic %s may have records in several partitions, as after partitions were added, "+
				"so an older record may have been stored last", move.Topic)
			risks = append(risks, Risk{Reason: reason, Code: move.Code()})
		}
	}
	slices.SortFunc(risks, func(x, y Risk) int { return strings.Compare(x.Reason, y.Reason) })
	return slices.DeleteFunc(risks, func(r Risk) bool { return slices.Contains(accepted, r.Code) })
}

// NoteVerified resolves the risks that a verify has covered. The verify must have used the current config, and left
// no drift. It judges only what was committed when it began: began is the baseline then, and spans are all partitions then.
func (s *Store) NoteVerified(ctx context.Context, began *Baseline, spans []source.Span) error {
	b, err := s.Latest(ctx)
	if err != nil {
		return err
	}
	spans = b.withoutLaterMoves(began, spans)
	// The monitor may not have seen these partitions yet, and would otherwise record their move after the verify.
	if err := s.ObservePartitions(ctx, spans, nil); err != nil {
		return err
	}
	b, err = s.Latest(ctx)
	if err != nil {
		return err
	}
	ends, changes := endsByTopic(spans), edit{}
	if b.entry(configFixEntry).ConfigFix != nil {
		changes[configFixEntry] = nil
	}
	for _, p := range began.purges {
		if p.FoundEmpty {
			changes[purgeEntry(p.Collection)] = nil
		}
	}
	for _, move := range b.moves {
		if !move.Resolved && len(ends[move.Topic]) > 0 && move.isCoveredBy(spans) {
			changes[moveEntry(move.Topic)] = &entry{Move: move.resolved()}
		}
	}
	return s.write(ctx, b.epoch, changes)
}
