package worker

import (
	"context"
	"slices"
	"time"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/wake"
	"vecsink/internal/worker/state"
)

// publishStatuses keeps the status topic equal to the truth about this worker's units.
// It compares instead of sending events, so a failed write, or a late one by a unit's
// last owner, is mended by the next round.
func (w *Worker) publishStatuses(ctx context.Context) {
	for {
		select {
		case <-w.statusChanged:
		case <-ctx.Done():
			return
		}
		pause := 20 * time.Millisecond // gathers changes, and paces two workers that briefly share a unit
		if err := w.correctStatuses(ctx); err != nil && ctx.Err() == nil {
			w.log.Warn("cannot publish statuses; retrying", "cause", err)
			wake.Signal(w.statusChanged)
			pause = 2 * time.Second
		}
		kafkaclient.Sleep(ctx, pause)
	}
}

func (w *Worker) correctStatuses(ctx context.Context) error {
	var report state.Report
	// Another worker may have acted on a change, a restart for one, that this one has not read yet.
	if len(w.misreported())+len(w.leftovers()) > 0 {
		if err := w.configs.Sync(ctx); err != nil {
			return err
		}
		for unit, truth := range w.misreported() {
			report = report.Status(unit, truth)
		}
		for _, unit := range w.leftovers() {
			report = report.Forget(unit)
		}
	}
	w.sightings.Range(func(key, _ any) bool {
		s := key.(sighting)
		if _, exists := w.configs.Get(s.unit.Connector); exists && !w.statuses.HasTopic(s.unit.Connector, s.topic) {
			report = report.Topic(s.unit, s.topic)
		}
		w.sightings.Delete(key) // if the write fails, the next record brings it back
		return true
	})
	return w.statuses.Write(ctx, report)
}

// misreported returns the statuses of this worker's units that the topic does not show.
func (w *Worker) misreported() map[state.Unit]state.Status {
	truths := w.runner.statuses()
	for unit, truth := range truths {
		truths[unit] = w.signed(truth)
		if shown, _ := w.statuses.Get(unit); shown == truths[unit] {
			delete(truths, unit)
		}
	}
	return truths
}

// leftovers returns, for the leader to remove, the units that have a status but no longer exist.
func (w *Worker) leftovers() []state.Unit {
	if a := w.assignment.Load(); a == nil || !a.Leader {
		return nil
	}
	return slices.DeleteFunc(w.statuses.Units(), func(unit state.Unit) bool {
		c, exists := w.configs.Get(unit.Connector)
		return exists && slices.Contains(w.units(c), unit)
	})
}

func (w *Worker) publishStopped(units []state.Unit) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var report state.Report
	for _, unit := range units {
		report = report.Status(unit, w.signed(state.Status{State: state.Unassigned}))
	}
	if err := w.statuses.Write(ctx, report); err != nil {
		w.log.Warn("cannot publish that this worker's tasks have stopped", "cause", err)
	}
}
