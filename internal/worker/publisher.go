package worker

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"vecsink/internal/wake"
	"vecsink/internal/worker/state"
)

// A statusPublisher keeps the status topic equal to the real statuses of this worker's work items. It
// compares the two instead of sending events, so the next round corrects a failed write, or a
// late one by a work item's previous owner.
type statusPublisher struct {
	compiler  Compiler
	state     *clusterState
	scheduler *scheduler
	topics    *ActiveTopics
	log       *slog.Logger
}

// run publishes until ctx ends.
func (p *statusPublisher) run(ctx context.Context) {
	for {
		select {
		case <-p.state.statusChanged:
		case <-ctx.Done():
			return
		}
		pause := 20 * time.Millisecond // batches changes, and slows down two workers that briefly share a work item
		if err := p.correctStatuses(ctx); err != nil && ctx.Err() == nil {
			p.log.Warn("cannot publish statuses; retrying", "cause", err)
			p.state.signalStatusChange()
			pause = 2 * time.Second
		}
		wake.Sleep(ctx, pause)
	}
}

func (p *statusPublisher) correctStatuses(ctx context.Context) error {
	var report state.Report
	// Another worker may have acted on a change, such as a restart, that this one has not read yet.
	if len(p.outdated())+len(p.obsolete()) > 0 {
		if err := p.state.configs.Sync(ctx); err != nil {
			return err
		}
		for item, status := range p.outdated() {
			report = report.Status(item, status)
		}
		for _, item := range p.obsolete() {
			report = report.Forget(item)
		}
	}
	return p.state.statuses.Write(ctx, append(report, p.topics.takePending()...))
}

// outdated returns the statuses of this worker's work items that the topic does not show.
func (p *statusPublisher) outdated() map[state.WorkItem]state.Status {
	actual := p.scheduler.runner.statuses()
	for item, status := range actual {
		actual[item] = p.scheduler.signed(status)
		if shown, _ := p.state.statuses.Get(item); shown == actual[item] {
			delete(actual, item)
		}
	}
	return actual
}

// obsolete returns the work items that have a status but no longer exist. Only the leader removes them.
func (p *statusPublisher) obsolete() []state.WorkItem {
	if a := p.scheduler.assignment.Load(); a == nil || !a.Leader {
		return nil
	}
	return slices.DeleteFunc(p.state.statuses.WorkItems(), func(item state.WorkItem) bool {
		c, exists := p.state.configs.Get(item.Connector)
		return exists && slices.Contains(p.compiler.workItems(c), item)
	})
}

// publishStopped marks the work items as unassigned when the worker shuts down.
func (p *statusPublisher) publishStopped(items []state.WorkItem) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var report state.Report
	for _, item := range items {
		report = report.Status(item, p.scheduler.signed(state.Status{State: state.Unassigned}))
	}
	if err := p.state.statuses.Write(ctx, report); err != nil {
		p.log.Warn("cannot publish that this worker's tasks have stopped", "cause", err)
	}
}
