package wholerow

import "context"

// restoreSweeps finds out, once, what earlier owners of the partition have done about its truncates.
func (t *Tracker) restoreSweeps(ctx context.Context, p *partition, truncates truncateStatuses) error {
	if p.sweeps != nil || t.log == nil {
		return nil
	}
	topicID, _, err := t.log.Describe(ctx, p.topic)
	if err != nil {
		return err
	}
	logStart, err := t.log.Start(ctx, p.topic, p.index)
	if err != nil {
		return err
	}
	p.topicID, p.sweeps, p.resweep = topicID, map[string]sweepResult{}, map[string]bool{}
	for table, status := range truncates {
		result, isSwept := status.results[p.index]
		if !isSwept || table.Topic != p.topic || table.TopicID != topicID {
			continue
		}
		p.sweeps[table.Table] = result
		// If the sweep's offsets were never committed, or have been reset, the task retracts those rows once more.
		// That may delete objects from other partitions again, so those must replay again.
		if status.Partitions > 1 && max(p.start, logStart) <= result.LastRecord {
			p.resweep[table.Table] = true
			t.addHold(p, hold{table, result.LastRecord, result})
		}
	}
	return nil
}

// startSweep sets t.sweep if one is due.
func (t *Tracker) startSweep(ctx context.Context) error {
	t.mu.Lock()
	mayBeDue := t.sweepMayBeDue
	t.mu.Unlock()
	if !mayBeDue {
		return nil
	}
	truncates := t.truncates.Load()
	for _, p := range t.allPartitions() {
		if p.index == sweepPartition || t.log == nil {
			continue
		}
		if err := t.restoreSweeps(ctx, p, *truncates); err != nil {
			return err
		}
		for table, status := range *truncates {
			if table.Topic != p.topic || table.TopicID != p.topicID {
				continue
			}
			t.sweep = p.dueSweep(status)
			if t.sweep != nil {
				return nil
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweepMayBeDue = t.truncates.Load() != truncates
	return nil
}

// dueSweep returns the sweep that the partition owes for a truncate, or nil.
// Records that the task has not taken yet need none, as they are retracted when they come.
func (p *partition) dueSweep(status *truncateStatus) *sweep {
	last := p.sweeps[status.Table]
	s := &sweep{partition: p, result: last, next: last.Clear, end: p.position()}
	switch {
	case last.Truncate != status.truncate:
		s.result = sweepResult{Truncate: status.truncate, Partition: p.index, LastRecord: -1, Sweeps: 1}
	case p.resweep[status.Table]:
		s.result.Sweeps++
	case status.needsReplay(last):
		s.result.ReplayedAfter = status.totalSweeps()
		s.stage, s.replayOnly = replaying, true
	default:
		return nil
	}
	if p.resweep[status.Table] {
		s.next = min(s.next, max(p.start, 0))
		delete(p.resweep, status.Table)
	}
	return s
}

// confirmSweeps writes the results of the sweeps whose messages are all done, which tells the other tasks.
func (t *Tracker) confirmSweeps(ctx context.Context) error {
	for {
		s := t.oldestSweepIfDone()
		if s == nil {
			return nil
		}
		if err := t.removeTruncatedRows(ctx, s); err != nil {
			return err
		}
		if err := t.forgetKeptRows(ctx, s); err != nil {
			return err
		}
		key := tableKey(sweptPrefix, s.partition.topicPartition, s.result.Truncate.Table)
		if err := t.writeNow(ctx, jsonEntry(key, s.result)); err != nil {
			return err
		}
		if err := t.loadTruncates(ctx); err != nil {
			return err
		}
		t.mu.Lock()
		t.unconfirmed = t.unconfirmed[1:]
		t.mu.Unlock()
	}
}

func (t *Tracker) oldestSweepIfDone() *sweep {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unconfirmed) == 0 {
		return nil
	}
	s := t.unconfirmed[0]
	made := t.partitions[topicPartition{s.partition.topic, sweepPartition}]
	if s.givenEnd > 0 && made.committable < s.givenEnd || s.partition.committable < s.mustPass {
		return nil
	}
	return s
}

// removeTruncatedRows removes the sweep's rows from the state.
func (t *Tracker) removeTruncatedRows(ctx context.Context, s *sweep) error {
	if _, err := t.flush(ctx); err != nil { // some of them may be pending
		return err
	}
	if err := t.sync(ctx); err != nil { // another task may have saved a key that has come back in its partition
		return err
	}
	isTruncated := func(r *row) bool { return r.offset < s.result.Clear && r.identity.table == s.result.Truncate.Table }
	if !s.replayOnly {
		if err := t.removeSavedRows(ctx, s.partition.topicPartition, isTruncated); err != nil {
			return err
		}
	}
	if s.replayOnly || s.result.Truncate.Partitions == 1 { // it is the partition's last sweep
		return t.removeOrphanedValues(ctx, s.partition.topicPartition)
	}
	return nil
}
