package joins

import (
	"context"
	"fmt"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
	"vecsink/record"
)

// A phase is how far a task has come with its start. It polls only when it is running.
type phase uint8

const (
	opening    phase = iota // it takes over its partitions' checkpoints
	indexing                // it makes the saved rows' links for a config that has changed
	loading                 // it reads what the state lacks of its joined partitions
	waiting                 // for the other tasks to load theirs, so that each document is made once
	catchingUp              // it reads what the state lacks of its main partitions, up to the committed offsets
	running
)

// start does the next piece of the task's start.
func (t *Task) start(ctx context.Context) (messages []record.Message, err error) {
	finished := true
	switch t.phase {
	case opening:
		err = t.open(ctx)
	case indexing:
		err = t.index(ctx)
	case loading, catchingUp:
		messages, finished, err = t.fetchMissing(ctx)
	default:
		finished, err = t.startRewriting(ctx)
	}
	if finished && err == nil {
		t.phase++
	}
	return messages, err
}

func (t *Task) open(ctx context.Context) error {
	if t.store == nil {
		store, err := t.env.openStore(ctx, true)
		if err != nil {
			return err
		}
		t.store, t.values = store, store
	}
	all, err := t.awaitEarlierOwners(ctx)
	if err != nil {
		return err
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	for _, p := range t.partitions {
		if err := t.takeOver(ctx, p, all); err != nil {
			return err
		}
	}
	close(t.opened) // the next write marks the checkpoints as in use, before any document is made
	return nil
}

// awaitEarlierOwners returns the checkpoints once no write of an earlier owner can land any more, in the state or the store.
// The lease alone does not tell, as an owner that was given no record may still have written rewrites.
func (t *Task) awaitEarlierOwners(ctx context.Context) (checkpoints, error) {
	all, err := t.syncCheckpoints(ctx)
	if err != nil {
		return all, err
	}
	wait := t.options.Inherited
	for _, p := range t.partitions {
		if cp, _ := all.find(p.Partition); cp.InUse {
			wait = max(wait, t.options.Window)
		}
	}
	if wait == 0 {
		return all, nil
	}
	t.env.Logger.Info("the joins wait until no write of the partitions' previous owner can arrive", "wait", wait)
	if err := sleepUntil(ctx, t.began.Add(wait)); err != nil {
		return all, err
	}
	return t.syncCheckpoints(ctx)
}

func (t *Task) syncCheckpoints(ctx context.Context) (checkpoints, error) {
	if err := t.store.Sync(ctx); err != nil {
		return checkpoints{}, err
	}
	return t.checkpoints(ctx)
}

// takeOver sets a partition's checkpoint, and the offsets to read from the log. It needs t.writing.
func (t *Task) takeOver(ctx context.Context, p *partition, all checkpoints) error {
	topicID, _, err := t.env.Log.Describe(ctx, p.Topic)
	if err != nil {
		return err
	}
	held, err := t.env.Log.Range(ctx, p.Partition)
	if err != nil {
		return err
	}
	cp, found := all.find(p.Partition)
	if !found {
		cp = checkpoint{Topic: p.Topic, Partition: p.Index, TopicID: topicID, Indexed: t.fingerprint}
	}
	if err := t.checkNothingIsLost(p, &cp, found, topicID, held); err != nil {
		return err
	}
	if cp.TopicID != topicID {
		cp.TopicID, cp.Covered = topicID, 0
	}
	cp.InUse, cp.Covered = true, min(max(cp.Covered, held.From), held.To)
	// The previous owner may have written notices and some of their rows, and ended before it published them.
	for !p.isMain {
		n, err := t.notice(ctx, journalOf(p.Partition), cp.Published+1)
		if err != nil {
			return err
		}
		if n == nil {
			break
		}
		cp.Published++
	}
	p.cp, p.next, p.end = cp, cp.Covered, min(p.committed, held.To)
	// Joined rows are read to their end before any rewrite, as a row that failed the task may have been corrected since.
	if !p.isMain {
		p.end = held.To
	}
	if !p.isMain && !cp.Loaded {
		p.next = max(min(cp.Covered, p.committed), held.From)
	}
	p.behind = p.isMain && p.next < p.end
	return nil
}

// checkNothingIsLost fails if the state is not that of the partition, or lacks records that were read and have since expired.
func (t *Task) checkNothingIsLost(p *partition, cp *checkpoint, found bool, topicID string, held source.Range) error {
	// One offset may be a transaction's marker. And a consumer commits the log's start before its first record.
	// A checkpoint outlasts a reset of the offsets, so it shows a loss even if nothing is committed.
	expired := held.From > cp.Covered+1 && (found || p.committed > cp.Covered+1)
	mayBeFirstStart := !found && p.committed == held.From && held.From < held.To
	var cause string
	switch {
	case cp.TopicID != topicID:
		cause = fmt.Sprintf("it has the rows of an earlier topic named %s. To start over, stop the connector, delete the row state's topic, "+
			"reset the offsets and empty the collection. To go on with those rows", p.Topic)
	case expired && !mayBeFirstStart:
		cause = fmt.Sprintf("it lacks the records of %s from offset %d, and the topic has none before %d. "+
			"Send the table's rows again, as with a new snapshot. Then, to go on with what the topic has", p.Partition, cp.Covered, held.From)
	default:
		return nil
	}
	if !t.options.PassesLostRecords {
		return connector.Fatal.Mark(fmt.Errorf("%s, set lost.records.policy=continue", cause))
	}
	t.env.Logger.Error("the joins' row state does not match the topic; going on as lost.records.policy says", "topic", p.Topic, "partition", p.Index)
	return nil
}

// index makes the links of the task's saved rows, if they were made for another config.
func (t *Task) index(ctx context.Context) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	stale := map[string][]int32{}
	for _, p := range t.partitions {
		if p.cp.Indexed != t.fingerprint {
			p.cp.Indexed, p.cp.Written = "", "" // they follow no config if this is cut off
			stale[p.Topic] = append(stale[p.Topic], p.Index)
		}
	}
	if err := t.write(ctx, nil); err != nil {
		return err
	}
	for topic, indexes := range stale {
		if err := t.indexTopic(ctx, topic, indexes); err != nil {
			return err
		}
	}
	for _, p := range t.partitions {
		p.cp.Indexed = t.fingerprint
	}
	return t.write(ctx, nil)
}

// indexTopic needs t.writing. It publishes no notices, as every document is rewritten after a change of the config.
func (t *Task) indexTopic(ctx context.Context, topic string, indexes []int32) error {
	w := batchWriter{task: t}
	err := t.scan(ctx, rowsOf(topic), "", func(e rowstore.Entry) error {
		before := new(row)
		if err := decode(e.Key, e.Value, before.code); err != nil || !before.exists() || !slices.Contains(indexes, before.partition) {
			return err
		}
		columns, err := t.columnsOf(ctx, topic, e.Key, before)
		if err != nil {
			return err
		}
		after := *before
		after.links = t.linksFor(topic, columns)
		if slices.Equal(after.links, before.links) {
			return nil
		}
		return w.add(ctx, &update{e.Key, before, &after})
	})
	if err != nil {
		return err
	}
	return w.flush(ctx)
}

// columnsOf returns a saved row's columns. It returns null for a main row that the converters now refuse, whose rewrite reports that.
func (t *Task) columnsOf(ctx context.Context, topic, key string, r *row) (record.Value, error) {
	b, err := t.body(ctx, key, r)
	if err != nil {
		return record.Value{}, err
	}
	if topic != t.Main {
		return b.columns, nil
	}
	rewrite := t.newRewrite(r, b)
	converted, err := t.env.Convert(ctx, &rewrite.Message)
	if connector.IsRecordsFault(err) {
		return record.Value{}, nil
	}
	rewrite.Complete(&converted)
	return RowIn(&converted), err
}

// fetchMissing returns a page of the records that the state lacks: the joined partitions' while
// loading, and otherwise the main ones'. It reports true, without messages, once there are no more.
func (t *Task) fetchMissing(ctx context.Context) (_ []record.Message, finished bool, _ error) {
	isDue := func(p *partition) bool { return p.isMain == (t.phase == catchingUp) }
	for _, p := range t.partitions {
		if isDue(p) && p.next < p.end {
			messages, err := t.fetchPage(ctx, p)
			return messages, false, err
		}
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	for _, p := range t.partitions {
		if isDue(p) && !p.isMain {
			p.cp.Loaded, p.cp.Covered = true, max(p.cp.Covered, p.end)
		}
		t.mu.Lock()
		p.fetchedAll = p.fetchedAll || isDue(p)
		t.mu.Unlock()
	}
	return nil, true, t.write(ctx, nil)
}

func (t *Task) fetchPage(ctx context.Context, p *partition) (messages []record.Message, _ error) {
	page, next, atEnd, err := fetch(ctx, t.env.Log, p.Partition, p.next, p.end)
	if err != nil {
		return nil, err
	}
	for i := range page {
		// The connector has already passed a committed record that cannot be read, perhaps because its user moved the offset.
		if page[i].Offset < p.committed {
			_, err := t.env.Convert(ctx, &page[i])
			if connector.IsRecordsFault(err) {
				continue
			}
			if err != nil {
				return nil, err
			}
		}
		messages = append(messages, page[i])
	}
	p.next = next
	if atEnd {
		p.end = next
	}
	if len(messages) > 0 {
		t.mu.Lock()
		p.fetched = messages[len(messages)-1].Offset + 1
		t.mu.Unlock()
	}
	return messages, nil
}

// startRewriting reports false while the state lacks a joined partition. Then it finds which rewrites are still due.
func (t *Task) startRewriting(ctx context.Context) (bool, error) {
	if len(t.partitions) == 0 || !t.partitions[0].isMain {
		return true, nil
	}
	existing, err := t.env.Log.Partitions(ctx)
	if err != nil {
		return false, err
	}
	all, err := t.checkpoints(ctx)
	if err != nil {
		return false, err
	}
	if !t.isLoaded(all, existing) {
		return false, sleepUntil(ctx, time.Now().Add(syncInterval))
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	t.planRewrites(all)
	return true, nil
}
