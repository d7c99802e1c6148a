package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/source"
	"vecsink/record"
)

// survey reads in an order that matters. A letter is stored before its record is committed,
// and a record is in its topic before its object is in the store.
func (r *run) survey(ctx context.Context) (err error) {
	r.topics, r.group = browser{r.dry.Source()}, r.dry.Source()
	if err := r.findLogs(ctx); err != nil {
		return err
	}
	if r.dry.DeadLetterTopic != "" {
		if found, err := r.readLetters(ctx); err != nil || r.replay && !found {
			return err
		}
	}
	if err := r.readCommitted(ctx); err != nil {
		return err
	}
	if !r.replay {
		if err := r.scanStore(ctx); err != nil {
			return err
		}
	}
	r.begin("Reading the records in flight", 0)
	err = r.catchUp(ctx, func(log int64, result pipeline.Result) error {
		r.advance(1)
		return r.addRecord(ctx, roleInFlight, log, result)
	})
	if err != nil {
		return err
	}
	return r.pairLetters(ctx)
}

func (r *run) committedOffsets(ctx context.Context) (map[source.Partition]int64, error) {
	offsets, err := patiently(ctx, func() ([]source.Offset, error) { return r.group.Committed(ctx) })
	committed := make(map[source.Partition]int64, len(offsets))
	for _, o := range offsets {
		committed[source.Partition{Topic: o.Topic, Index: o.Partition}] = *o.Next
	}
	return committed, err
}

func (r *run) findLogs(ctx context.Context) error {
	committed, err := r.committedOffsets(ctx)
	if err != nil {
		return err
	}
	spans, err := rangesOf(ctx, r.topics)
	for _, span := range spans {
		if committed[span.Partition] > span.To { // the topic was made anew, and the task starts again
			committed[span.Partition] = 0
		}
		r.addLog(span, committed[span.Partition])
	}
	return err
}

func (r *run) addLog(span source.Range, committed int64) {
	r.logIndex[span.Partition] = int64(len(r.logs))
	r.logs = append(r.logs, &log{Range: span, committed: committed, next: max(span.From, committed), horizon: math.MaxInt64, feeds: map[string]bool{}})
}

// checkSteady fails if what the run has read no longer says what the store should hold.
func (r *run) checkSteady(ctx context.Context) error {
	committed, err := r.committedOffsets(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(r.logs, func(l *log) bool { return committed[l.Partition] < l.committed }) {
		return errors.New("the connector's offsets were moved back meanwhile; run the command again when it has caught up")
	}
	return r.view.Unchanged(ctx)
}

// read takes a part of a log through the connector's stages.
func (r *run) read(ctx context.Context, index, from, to int64, visit func(log int64, result pipeline.Result) error) (next int64, err error) {
	return r.topics.Read(ctx, source.Range{Partition: r.logs[index].Partition, From: from, To: to}, func(page []record.Message) error {
		const fewEnough = 256 // a page may have been compressed, and documents are larger still
		for messages := range slices.Chunk(page, fewEnough) {
			results, err := documents(ctx, r.dry, messages)
			for i := 0; i < len(results) && err == nil; i++ {
				err = visit(index, results[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) readCommitted(ctx context.Context) error {
	var total, before int64
	for _, l := range r.logs {
		total += l.next - l.From
	}
	r.begin("Reading the topics", total)
	for i, l := range r.logs {
		reached, err := r.read(ctx, int64(i), l.From, l.next, func(log int64, result pipeline.Result) error {
			r.Records++
			r.advance(before + result.Message.Offset + 1 - l.From - r.progress.Done)
			return r.addRecord(ctx, roleVersion, log, result)
		})
		if err != nil {
			return err
		}
		if reached < l.next {
			return fmt.Errorf("partition %d of %s can be read only to offset %d, though %d is committed; run the command again", l.Index, l.Topic, reached, l.next)
		}
		before += l.next - l.From
	}
	return nil
}

// catchUp reads what has come since the last call, in new partitions too.
func (r *run) catchUp(ctx context.Context, visit func(log int64, result pipeline.Result) error) error {
	places, err := patiently(ctx, func() ([]source.Partition, error) { return r.topics.Partitions(ctx) })
	if err != nil {
		return err
	}
	for _, place := range places {
		if _, known := r.logIndex[place]; !known {
			span, err := r.topics.Range(ctx, place)
			if err != nil {
				return err
			}
			r.addLog(span, 0)
		}
		index := r.logIndex[place]
		r.logs[index].next, err = r.read(ctx, index, r.logs[index].next, math.MaxInt64, visit)
		if err != nil {
			return err
		}
	}
	return nil
}

// keyHash is the same for the records of one key in one partition.
func keyHash(log int64, m *record.Message) int64 {
	if m.Key == nil {
		return 0
	}
	return (hash(record.Alias(m.Key))+log)&math.MaxInt64 | 1<<62
}

// rowOutcomes says why a change event gives no document.
var rowOutcomes = map[wholerow.Outcome]string{
	wholerow.Superseded: "it leaves out a column whose value is not known, and a later record replaces its row",
	wholerow.Truncate:   "it is a truncate, which deletes its table's earlier rows",
}

// describe returns a record's entry, and the address of its object if it has one.
func (r *run) describe(ctx context.Context, role, log int64, result pipeline.Result) (at address, e entry, err error) {
	m, doc := result.Message, result.Doc
	e = entry{Role: role, version: version{Log: log, Offset: m.Offset, Time: m.Timestamp.UnixMilli(), Key: keyHash(log, m)}}
	if doc != nil && role == roleVersion {
		e.marks, e.Sum, result.Err = r.expect(ctx, doc)
		if result.Err != nil && !connector.IsRecordsFault(result.Err) {
			return "", e, result.Err
		}
	}
	switch {
	case result.Err != nil:
		e.Flags, e.text = flagBad, why(r.dry, result.Err)
		return "", e, nil
	case doc == nil && result.Outcome == pipeline.TombstoneSkipped:
		e.Flags, e.text = flagSkipped, "it is a tombstone, and deletes are off"
		return "", e, nil
	case result.Row != wholerow.Whole:
		e.Flags, e.text = flagSkipped, rowOutcomes[result.Row]
		return "", e, nil
	case doc == nil:
		e.text = "a transform filters it out"
		return "", e, nil
	case doc.Delete:
		e.Flags = flagDelete
	}
	return r.addressOfDoc(doc), e, nil
}

// expect returns the marks of a document's objects, and a hash of their content.
func (r *run) expect(ctx context.Context, doc *connector.Document) (marks []mark, sum int64, err error) {
	if doc.Delete {
		return nil, 0, nil
	}
	objects, err := r.dry.Preview(ctx, doc)
	marks = marksOf(objects, true, r.awaitsVector)
	for _, m := range marks {
		sum += m.Sum
	}
	return marks, sum | 1, err
}

func (r *run) addRecord(ctx context.Context, role, log int64, result pipeline.Result) error {
	at, e, err := r.describe(ctx, role, log, result)
	if err != nil {
		return err
	}
	if role == roleVersion && e.is(flagBad) {
		r.refused++
	}
	l := r.logs[log]
	if l.horizon == math.MaxInt64 {
		l.horizon = e.Time
	}
	if at != "" {
		in, _ := r.locate(at)
		l.feeds[in.collection] = true
	}
	if content := fingerprint(result.Message); r.lettered.has(content) {
		return r.pairs.Add(pairKey(content, &e.version, pairRecord), e.appendTo(appendText(nil, string(at))))
	}
	return r.file(at, &e)
}

// file takes a record's entry once it is known whether the record has a dead letter.
func (r *run) file(at address, e *entry) error {
	if e.Role == roleInFlight {
		if err := r.reportLetter(Skipped, at, &e.version, "the connector has not committed this record, and comes to it by itself"); err != nil {
			return err
		}
	}
	switch {
	case at != "":
		return r.addEntry(at, e)
	case e.Role == roleInFlight:
		r.touched.add(e.Key) // the task may make more of it, if a transform has state
		return nil
	case e.is(flagLettered) && e.is(flagBad):
		return r.reportLetter(Bad, "", &e.version, e.text)
	case e.is(flagLettered):
		return r.reportLetter(Skipped, "", &e.version, e.text)
	case e.Key != 0 && !e.is(flagSkipped):
		return r.addShadow(&e.version)
	default:
		return nil
	}
}

func (r *run) addEntry(at address, e *entry) error {
	return r.byObject.Add(appendOrdered(append(appendText(nil, string(at)), byte(e.Role)), e.Log, e.Offset), e.appendTo(nil))
}

func (r *run) scanStore(ctx context.Context) error {
	r.begin("Reading the store", 0)
	for _, in := range r.shards {
		err := r.dry.Capabilities().Scanner.Scan(ctx, in.collection, in.tenant, func(page []connector.Object) error {
			for i := range page {
				r.offer(r.Objects+int64(i), r.addressOf(in, page[i].ID))
				e := entry{Role: roleStored, text: page[i].ID, marks: marksOf(page[i:i+1], false, nil)}
				if err := r.addEntry(r.addressOf(in, r.ownerOf(&page[i])), &e); err != nil {
					return err
				}
			}
			r.Objects += int64(len(page))
			r.advance(int64(len(page)))
			return nil
		})
		if err != nil {
			return fmt.Errorf("listing %s: %w", in.collection, err)
		}
	}
	return nil
}

// ownerOf returns the ID of the document that an object is, or is a chunk of.
func (r *run) ownerOf(o *connector.Object) string {
	return cmp.Or(r.chunkProperty(o, chunked.OfProperty), o.ID)
}

// awaitsVector reports whether the object is a chunk with a text to embed.
func (r *run) awaitsVector(o *connector.Object) bool {
	return r.chunkProperty(o, chunked.TextProperty) != ""
}

// chunkProperty returns "" unless the connector makes chunks. Records may have fields of those names.
func (r *run) chunkProperty(o *connector.Object, name string) string {
	if !r.dry.Embeds() {
		return ""
	}
	value, _ := record.Struct(o.Fields).Get(r.dry.Capabilities().Reader.Property(o.Collection, name))
	return value.Str()
}
