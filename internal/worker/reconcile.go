package worker

import (
	"context"
	"maps"
	"slices"

	"vecsink/internal/wake"
	"vecsink/internal/worker/cluster"
	"vecsink/internal/worker/state"
)

// units returns the connector and those of its tasks that should exist.
func (w *Worker) units(c state.Connector) []state.Unit {
	units := []state.Unit{{Connector: c.Name, Task: state.NoTask}}
	if c.Target == state.Stopped || !w.runs(c.Config) {
		return units
	}
	count, plain := declaredTasks(c.Config)
	if !plain { // a provider's reference, which was resolved when the tasks were committed
		count = max(1, len(c.TaskConfigs))
	}
	for task := range count {
		units = append(units, state.Unit{Connector: c.Name, Task: task})
	}
	return units
}

func (w *Worker) work() ([]state.Unit, int64) {
	connectors, offset := w.configs.All()
	var units []state.Unit
	for _, name := range slices.Sorted(maps.Keys(connectors)) {
		units = append(units, w.units(connectors[name])...)
	}
	return units, offset
}

func (w *Worker) assign(assignment *cluster.Assignment) {
	if w.assignment.Swap(assignment) == nil && assignment != nil {
		w.log.Info("joined the cluster", "group", w.Config.own.String(groupKey), "worker", w.id)
	}
	w.firstJoin.Do(func() { close(w.joined) })
	if assignment == nil {
		w.runner.abandon()
	}
	wake.Signal(w.workChanged)
}

func (w *Worker) followChanges(ctx context.Context) {
	for {
		select {
		case <-w.workChanged:
			w.reconcile()
			w.member.WorkChanged()
			wake.Signal(w.statusChanged)
		case <-ctx.Done():
			return
		}
	}
}

// reconcile makes the runner run what is both assigned to this worker and asked for.
func (w *Worker) reconcile() {
	w.reconciling.Lock()
	defer w.reconciling.Unlock()
	wanted := map[state.Unit]state.Connector{}
	if assignment := w.assignment.Load(); assignment != nil {
		for _, unit := range assignment.Units {
			if c, exists := w.configs.Get(unit.Connector); exists && slices.Contains(w.units(c), unit) {
				wanted[unit] = c
			}
		}
	}
	w.newest.prune(w.configs)
	w.runner.apply(wanted)
}
