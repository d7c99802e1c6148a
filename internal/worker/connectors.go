package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"vecsink/internal/worker/state"
)

// A NotFoundError names a connector or task that does not exist.
type NotFoundError struct{ What string }

func (e *NotFoundError) Error() string { return e.What + " not found" }

// Connectors reads the cluster's connectors.
type Connectors struct {
	compiler  Compiler
	state     *clusterState
	scheduler *scheduler
}

// A View is one connector as it was when it was read. Only its statuses are live.
type View struct {
	all *Connectors
	c   state.Connector
}

// List returns every connector, ordered by name.
func (cs *Connectors) List(ctx context.Context) []View {
	catchUp(ctx, cs.state.configs, cs.state.statuses)
	all, _ := cs.state.configs.All()
	views := make([]View, 0, len(all))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		views = append(views, View{cs, all[name]})
	}
	return views
}

// Get returns the connector with that name, or a [NotFoundError].
func (cs *Connectors) Get(ctx context.Context, name string) (View, error) {
	catchUp(ctx, cs.state.configs, cs.state.statuses)
	return cs.view(name)
}

// view is Get without waiting for Kafka.
func (cs *Connectors) view(name string) (View, error) {
	c, exists := cs.state.configs.Get(name)
	if !exists {
		return View{}, &NotFoundError{"Connector " + name}
	}
	return View{cs, c}, nil
}

// Name returns the connector's name.
func (v View) Name() string { return v.c.Name }

// Type returns "sink", or "unknown" for a class that this worker lacks.
func (v View) Type() string {
	if v.all.compiler.runs(v.c.Config) {
		return "sink"
	}
	return "unknown"
}

// Config returns the config as it was given. Secrets are masked unless reveal is set.
func (v View) Config(reveal bool) map[string]string { return v.show(v.c.Config, reveal) }

// TaskConfigs returns each task's config. Secrets are masked unless reveal is set.
func (v View) TaskConfigs(reveal bool) []map[string]string {
	if v.all.compiler.runs(v.c.Config) {
		return v.all.compiler.taskConfigs(v.Config(reveal), v.Tasks())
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
	return v.all.compiler.finder(v.c.Config).MaskConfig(config)
}

// Tasks returns the number of tasks that run, or would if the connector were not paused.
func (v View) Tasks() int { return len(v.all.compiler.workItems(v.c)) - 1 }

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
	for _, item := range v.all.compiler.workItems(v.c) {
		statuses = append(statuses, v.all.scheduler.status(item))
	}
	return statuses
}
