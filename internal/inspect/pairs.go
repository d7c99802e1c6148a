package inspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"vecsink/internal/source"
	"vecsink/record"
)

// What is sorted under a pairKey.
const (
	pairLetter = iota
	pairRecord
)

// pairKey sorts by content, then by position. So a letter without a position comes before all
// the records that it may be a copy of, and one with a position just before its own.
func pairKey(content int64, v *version, side byte) []byte {
	return append(appendOrdered(nil, content, v.Log+1, v.Offset), side)
}

// readLetters reports whether the connector may have any.
func (r *run) readLetters(ctx context.Context) (found bool, err error) {
	spans, err := rangesOf(ctx, r.letters)
	r.begin("Reading the dead letters", 0)
	for i := 0; i < len(spans) && err == nil; i++ {
		_, err = r.letters.Read(ctx, spans[i], func(page []record.Message) error {
			r.advance(int64(len(page)))
			for i := range page {
				if l := (letter{&page[i]}); l.isOthers(r.dry) {
					r.others++
				} else if err := r.addLetter(ctx, l); err != nil {
					return err
				} else {
					found = true
				}
			}
			return nil
		})
	}
	if err != nil {
		err = fmt.Errorf("reading the dead letter topic: %w", err)
	}
	return found, err
}

func (r *run) addLetter(ctx context.Context, l letter) error {
	e := entry{version: version{Log: -1, Flags: flagLettered, LetterPartition: int64(l.Partition), LetterOffset: l.Offset}}
	m, placed := l.original()
	log, read := r.logIndex[source.Partition{Topic: m.Topic, Index: m.Partition}]
	switch {
	case !placed:
	case !read:
		return r.reportLetter(Unplaced, "", &e.version, fmt.Sprintf("it comes from %s, which the connector does not read", originOf(m.Topic, m.Partition, m.Offset)))
	case m.Offset >= r.logs[log].From:
		e.Log, e.Offset = log, m.Offset
	case !r.replay:
		return nil
	default:
		results, err := documents(ctx, r.dry, []record.Message{m})
		if err != nil {
			return err
		}
		at, e, err := r.describe(ctx, roleVersion, log, results[0])
		if err != nil {
			return err
		}
		e.Flags, e.LetterPartition, e.LetterOffset = e.Flags|flagLettered|flagExpired, int64(l.Partition), l.Offset
		return r.file(at, &e)
	}
	content := fingerprint(&m)
	r.lettered.add(content)
	return r.pairs.Add(pairKey(content, &e.version, pairLetter), e.appendTo(appendText(nil, "")))
}

// pairLetters files the records that may have a letter. Copies of one letter count once.
func (r *run) pairLetters(ctx context.Context) error {
	type waiting struct {
		version
		key    []byte // what the keys of its records begin with
		paired bool
	}
	var bare, placed waiting
	leave := func(w *waiting, key []byte) error {
		if w.key == nil || bytes.HasPrefix(key, w.key) {
			return nil
		}
		defer func() { *w = waiting{} }()
		switch {
		case w.paired:
			return nil
		case w.Log < 0:
			return r.reportLetter(Unplaced, "", &w.version, "it has no context headers, and the connector's topics hold no such record")
		case w.Offset < r.logs[w.Log].To:
			return r.reportLetter(Superseded, "", &w.version, "the topic no longer holds it at that offset, as after compaction")
		default:
			return r.reportLetter(Unplaced, "", &w.version, "its offset is past the end of the topic, which may have been made anew")
		}
	}
	err := r.pairs.Drain(func(key, value []byte) error {
		if err := errors.Join(ctx.Err(), leave(&bare, key), leave(&placed, key)); err != nil {
			return err
		}
		at, rest := cutText(value)
		e, side := readEntry(rest), len(key)-1
		switch {
		case key[side] == pairRecord:
			for _, w := range []*waiting{&bare, &placed} {
				if w.key != nil {
					w.paired, e.Flags, e.LetterPartition, e.LetterOffset = true, e.Flags|flagLettered, w.LetterPartition, w.LetterOffset
				}
			}
			return r.file(address(at), &e)
		case e.Log < 0:
			bare = waiting{version: e.version, key: slices.Clone(key[:8])}
		default:
			placed = waiting{version: e.version, key: slices.Clone(key[:side])}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(leave(&bare, nil), leave(&placed, nil))
}
