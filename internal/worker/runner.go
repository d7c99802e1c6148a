package worker

import (
	"context"
	"maps"
	"slices"
	"sync"

	"vecsink/internal/source"
	"vecsink/internal/worker/state"
)

// A runner keeps one instance of each of this worker's work items. None of its methods but
// stop waits: a new instance waits for the one before it on a goroutine of its own.
type runner struct {
	run     func(context.Context, *instance)
	changed func()

	mu        sync.Mutex
	instances map[state.WorkItem]*instance
	last      map[state.WorkItem]*instance // the latest of each work item that has not ended, wanted or not
	stopped   bool
	running   sync.WaitGroup
}

// An instance is one start of a work item.
type instance struct {
	runner    *runner
	item      state.WorkItem
	connector state.Connector
	cancel    context.CancelCauseFunc
	done      chan struct{}
	status    state.Status // without WorkerID; guarded by runner.mu
}

func newRunner(run func(context.Context, *instance), changed func()) *runner {
	return &runner{run: run, changed: changed, instances: map[state.WorkItem]*instance{}, last: map[state.WorkItem]*instance{}}
}

// apply starts, replaces and stops instances until they are the wanted ones.
func (r *runner) apply(wanted map[state.WorkItem]state.Connector) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for item, current := range r.instances {
		if _, ok := wanted[item]; !ok {
			current.cancel(nil)
			delete(r.instances, item)
		}
	}
	for item, c := range wanted {
		if current := r.instances[item]; current == nil || current.connector.Version != c.Version || current.connector.Target != c.Target {
			r.start(item, c, false)
		}
	}
}

func (r *runner) restart(name string, order state.Restart) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for item, current := range r.instances {
		if item.Connector == name && order.Covers(item, current.status.State == state.Failed) {
			r.start(item, current.connector, true)
		}
	}
}

// start replaces the current instance, if there is one. The caller must hold r.mu.
func (r *runner) start(item state.WorkItem, c state.Connector, restart bool) {
	if r.stopped {
		return
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	next := &instance{runner: r, item: item, connector: c, cancel: cancel, done: make(chan struct{}), status: state.Status{State: state.Unassigned}}
	if current := r.instances[item]; current != nil {
		current.cancel(nil)
		// While only the target changes, the old state holds until the old instance has ended.
		next.status = current.status
		if restart || current.connector.Version != c.Version || current.status.State == state.Failed {
			next.status = state.Status{State: state.Restarting}
		}
	}
	previous := r.last[item]
	r.instances[item], r.last[item] = next, next
	r.changed()
	r.running.Go(func() {
		defer next.end()
		if previous != nil {
			<-previous.done
		}
		if ctx.Err() == nil {
			r.run(ctx, next)
		}
	})
}

func (i *instance) end() {
	i.runner.mu.Lock()
	defer i.runner.mu.Unlock()
	if i.runner.last[i.item] == i {
		delete(i.runner.last, i.item)
	}
	close(i.done)
}

func (i *instance) report(condition, trace string) {
	i.runner.mu.Lock()
	defer i.runner.mu.Unlock()
	i.status = state.Status{State: condition, Trace: trace}
	i.runner.changed()
}

// reportStall shows what a running task is retrying. An empty trace clears it.
func (i *instance) reportStall(trace string) {
	i.runner.mu.Lock()
	defer i.runner.mu.Unlock()
	if i.status.State == state.Running && i.status.Trace != trace {
		i.status.Trace = trace
		i.runner.changed()
	}
}

func (r *runner) status(item state.WorkItem) (state.Status, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if current := r.instances[item]; current != nil {
		return current.status, true
	}
	return state.Status{}, false
}

func (r *runner) statuses() map[state.WorkItem]state.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make(map[state.WorkItem]state.Status, len(r.instances))
	for item, current := range r.instances {
		all[item] = current.status
	}
	return all
}

// abandon cancels every instance at once, with its writes in flight.
func (r *runner) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, current := range r.instances {
		current.cancel(source.ErrAssignmentLost)
	}
	clear(r.instances)
}

// stop lets every instance finish its writes, starts no more, and returns their work items.
func (r *runner) stop() []state.WorkItem {
	r.mu.Lock()
	r.stopped = true
	items := slices.Collect(maps.Keys(r.instances))
	for _, current := range r.instances {
		current.cancel(nil)
	}
	r.mu.Unlock()
	r.running.Wait()
	return items
}
