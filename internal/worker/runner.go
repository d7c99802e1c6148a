package worker

import (
	"context"
	"maps"
	"slices"
	"sync"

	"vecsink/internal/source"
	"vecsink/internal/worker/state"
)

// A runner keeps one instance of each of this worker's units. None of its methods but
// stop waits: a new instance waits for the one before it on a goroutine of its own.
type runner struct {
	run     func(context.Context, *instance)
	changed func()

	mu        sync.Mutex
	instances map[state.Unit]*instance
	last      map[state.Unit]*instance // the latest of each unit that has not ended, wanted or not
	stopped   bool
	running   sync.WaitGroup
}

// An instance is one start of a unit.
type instance struct {
	runner    *runner
	unit      state.Unit
	connector state.Connector
	cancel    context.CancelCauseFunc
	done      chan struct{}
	status    state.Status // without WorkerID; guarded by runner.mu
}

func newRunner(run func(context.Context, *instance), changed func()) *runner {
	return &runner{run: run, changed: changed, instances: map[state.Unit]*instance{}, last: map[state.Unit]*instance{}}
}

// apply starts, replaces and stops instances until they are the wanted ones.
func (r *runner) apply(wanted map[state.Unit]state.Connector) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for unit, current := range r.instances {
		if _, ok := wanted[unit]; !ok {
			current.cancel(nil)
			delete(r.instances, unit)
		}
	}
	for unit, c := range wanted {
		if current := r.instances[unit]; current == nil || current.connector.Version != c.Version || current.connector.Target != c.Target {
			r.start(unit, c, false)
		}
	}
}

func (r *runner) restart(name string, order state.Restart) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for unit, current := range r.instances {
		if unit.Connector == name && order.Covers(unit, current.status.State == state.Failed) {
			r.start(unit, current.connector, true)
		}
	}
}

// start needs r.mu.
func (r *runner) start(unit state.Unit, c state.Connector, ordered bool) {
	if r.stopped {
		return
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	next := &instance{runner: r, unit: unit, connector: c, cancel: cancel, done: make(chan struct{}), status: state.Status{State: state.Unassigned}}
	if current := r.instances[unit]; current != nil {
		current.cancel(nil)
		// While only the target changes, the old state holds until the old instance has ended.
		next.status = current.status
		if ordered || current.connector.Version != c.Version || current.status.State == state.Failed {
			next.status = state.Status{State: state.Restarting}
		}
	}
	previous := r.last[unit]
	r.instances[unit], r.last[unit] = next, next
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
	if i.runner.last[i.unit] == i {
		delete(i.runner.last, i.unit)
	}
	close(i.done)
}

func (i *instance) report(condition, trace string) {
	i.runner.mu.Lock()
	defer i.runner.mu.Unlock()
	i.status = state.Status{State: condition, Trace: trace}
	i.runner.changed()
}

// reportStall shows a running task's trouble, or with "" its end.
func (i *instance) reportStall(trace string) {
	i.runner.mu.Lock()
	defer i.runner.mu.Unlock()
	if i.status.State == state.Running && i.status.Trace != trace {
		i.status.Trace = trace
		i.runner.changed()
	}
}

func (r *runner) status(unit state.Unit) (state.Status, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if current := r.instances[unit]; current != nil {
		return current.status, true
	}
	return state.Status{}, false
}

func (r *runner) statuses() map[state.Unit]state.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make(map[state.Unit]state.Status, len(r.instances))
	for unit, current := range r.instances {
		all[unit] = current.status
	}
	return all
}

// abandon cuts every instance off, writes in flight included.
func (r *runner) abandon() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, current := range r.instances {
		current.cancel(source.ErrAssignmentLost)
	}
	clear(r.instances)
}

// stop ends every instance in good order, for good, and returns their units.
func (r *runner) stop() []state.Unit {
	r.mu.Lock()
	r.stopped = true
	units := slices.Collect(maps.Keys(r.instances))
	for _, current := range r.instances {
		current.cancel(nil)
	}
	r.mu.Unlock()
	r.running.Wait()
	return units
}
