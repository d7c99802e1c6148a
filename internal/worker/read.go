package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"vecsink/internal/version"
	"vecsink/internal/worker/state"
)

// A NotFoundError names a connector or task that does not exist.
type NotFoundError struct{ What string }

func (e *NotFoundError) Error() string { return e.What + " not found" }

// refresh catches up with the writes of other workers. If Kafka is away, the answer
// comes from what was last known, as that is when people need one most.
func refresh(ctx context.Context, stores ...interface{ Sync(context.Context) error }) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, store := range stores {
		if store.Sync(ctx) != nil {
			return
		}
	}
}

// A View is one connector, for reading.
type View struct {
	w *Worker
	c state.Connector
}

// Connectors returns them all, by name.
func (w *Worker) Connectors(ctx context.Context) []View {
	refresh(ctx, w.configs, w.statuses)
	all, _ := w.configs.All()
	views := make([]View, 0, len(all))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		views = append(views, View{w, all[name]})
	}
	return views
}

// Connector returns one.
func (w *Worker) Connector(ctx context.Context, name string) (View, error) {
	refresh(ctx, w.configs, w.statuses)
	return w.view(name)
}

func (w *Worker) view(name string) (View, error) {
	c, exists := w.configs.Get(name)
	if !exists {
		return View{}, &NotFoundError{"Connector " + name}
	}
	return View{w, c}, nil
}

// Name returns the connector's name.
func (v View) Name() string { return v.c.Name }

// Type returns "sink", or "unknown" for a class that this worker lacks.
func (v View) Type() string {
	if v.w.runs(v.c.Config) {
		return "sink"
	}
	return "unknown"
}

// Config returns the config as it was given. Secrets are masked unless reveal is set.
func (v View) Config(reveal bool) map[string]string { return v.show(v.c.Config, reveal) }

// TaskConfigs returns each task's config, likewise.
func (v View) TaskConfigs(reveal bool) []map[string]string {
	if v.w.runs(v.c.Config) {
		return v.w.taskConfigs(v.Config(reveal), v.Tasks())
	}
	configs := make([]map[string]string, len(v.c.TaskConfigs))
	for i, config := range v.c.TaskConfigs {
		configs[i] = v.show(config, reveal)
	}
	return configs
}

func (v View) show(config map[string]string, reveal bool) map[string]string {
	if reveal {
		return config
	}
	return v.w.finder(v.c.Config).MaskConfig(config)
}

// Tasks returns the number of tasks that run, or would if the connector were not paused.
func (v View) Tasks() int { return len(v.w.units(v.c)) - 1 }

// HasTask returns a [NotFoundError] unless the connector has a task with that number.
func (v View) HasTask(task int) error {
	if task < 0 || task >= v.Tasks() {
		return &NotFoundError{fmt.Sprintf("Task %s-%d", v.c.Name, task)}
	}
	return nil
}

// Statuses returns the connector's own status, and then each task's.
func (v View) Statuses() []state.Status {
	var statuses []state.Status
	for _, unit := range v.w.units(v.c) {
		statuses = append(statuses, v.w.status(unit))
	}
	return statuses
}

func (w *Worker) status(unit state.Unit) state.Status {
	if status, own := w.runner.status(unit); own {
		return w.signed(status)
	}
	// What an earlier run of this worker published is over, and outside the group all is hearsay.
	status, published := w.statuses.Get(unit)
	if !published || status.WorkerID == w.id || w.assignment.Load() == nil {
		return w.signed(state.Status{State: state.Unassigned})
	}
	return status
}

var ownVersion = version.Version()

// signed returns the status as one of this worker's.
func (w *Worker) signed(status state.Status) state.Status {
	status.WorkerID, status.Version = w.id, ownVersion
	return status
}

// Unchanged returns an error if the connector has been deleted or reconfigured since the view was taken.
func (v View) Unchanged(ctx context.Context) error {
	if err := v.w.configs.Sync(ctx); err != nil {
		return err
	}
	if now, _ := v.w.configs.Get(v.c.Name); !maps.Equal(now.Config, v.c.Config) {
		return errors.New("the connector's config changed meanwhile; run the command again")
	}
	return nil
}
