package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"vecsink/connector"
	"vecsink/internal/config/secrets"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker/state"
)

// ErrExists says that a connector to create is there already.
var ErrExists = errors.New("already exists")

// maxConfigBytes keeps a config within one Kafka record of the default size.
const maxConfigBytes = 400 << 10

// edit runs one read-modify-write of the config topic, and returns once this worker has acted on it.
// No worker writes in between. decide may be called more than once: see [state.Configs.Edit].
func (w *Worker) edit(ctx context.Context, decide func() (state.Change, error)) error {
	err := w.configs.Edit(ctx, decide)
	if _, ofKafka := errors.AsType[*state.KafkaError](err); ofKafka {
		return errors.New(w.Config.Redact(err.Error()))
	}
	if err == nil {
		w.reconcile()
	}
	return err
}

// editExisting is edit for a connector that must exist.
func (w *Worker) editExisting(ctx context.Context, name string, decide func(View) (state.Change, error)) error {
	return w.edit(ctx, func() (state.Change, error) {
		current, err := w.view(name)
		if err != nil {
			return nil, err
		}
		return decide(current)
	})
}

// Create stores a new connector with that target.
func (w *Worker) Create(ctx context.Context, name string, config map[string]string, target state.Target) (created View, err error) {
	err = w.edit(ctx, func() (change state.Change, err error) {
		if _, exists := w.configs.Get(name); exists {
			return nil, fmt.Errorf("Connector %s %w", name, ErrExists)
		}
		created, change, err = w.replace(state.Connector{Name: name, Target: target}, config)
		return change, err
	})
	return created, err
}

// Put creates a connector or replaces its config.
func (w *Worker) Put(ctx context.Context, name string, config map[string]string, condition Precondition) (stored View, created bool, err error) {
	err = w.edit(ctx, func() (change state.Change, err error) {
		current, exists := w.configs.Get(name)
		current.Name, created = name, !exists
		if err := condition.check(current); err != nil {
			return nil, err
		}
		stored, change, err = w.replace(current, config)
		return change, err
	})
	return stored, created, err
}

// Patch sets some keys, and deletes those that are nil.
func (w *Worker) Patch(ctx context.Context, name string, patch map[string]*string, condition Precondition) (stored View, err error) {
	err = w.editExisting(ctx, name, func(current View) (change state.Change, err error) {
		if err := condition.check(current.c); err != nil {
			return nil, err
		}
		// Starting from the masked config puts the secrets under the rule for changed addresses.
		config := current.Config(false)
		for key, value := range patch {
			delete(config, key)
			if value != nil {
				config[key] = *value
			}
		}
		stored, change, err = w.replace(current.c, config)
		return change, err
	})
	return stored, err
}

// unmask returns the config with its name, and with the stored secrets in place of masks.
func (w *Worker) unmask(current state.Connector, given map[string]string) (map[string]string, []*connector.Fault) {
	config := maps.Clone(given)
	if _, named := config[pipeline.NameKey]; !named {
		config[pipeline.NameKey] = current.Name
	}
	// References are resolved here, as one may name the plugin that makes a key an address.
	return secrets.Unmask(config, current.Config, secrets.Change{
		ShownBefore: w.finder(current.Config), ShownAfter: w.finder(config),
		RunBefore: w.finder(w.resolve(current.Config).Values), RunAfter: w.finder(w.resolve(config).Values),
	})
}

// ValidateUpdate is Validate for a config that may hold the masks of the connector that it names.
func (w *Worker) ValidateUpdate(config map[string]string) Validation {
	current, _ := w.configs.Get(config[pipeline.NameKey])
	config, faults := w.unmask(current, config)
	compiled := w.compile(config)
	compiled.Faults = append(faults, compiled.Faults...)
	w.review(current, &compiled)
	return compiled.Validation
}

// check returns the config that would replace current's, with all that speaks against it.
func (w *Worker) check(current state.Connector, given map[string]string) (map[string]string, compiled) {
	config, faults := w.unmask(current, given)
	compiled := w.compile(config)
	if config[pipeline.NameKey] != current.Name {
		faults = append(faults, &connector.Fault{Key: pipeline.NameKey, Message: fmt.Sprintf("it differs from the connector's name, %q", current.Name)})
	}
	if key, size := largestKey(config); size > maxConfigBytes {
		faults = append(faults, &connector.Fault{Key: key, Message: fmt.Sprintf("the config has %d bytes, past the limit of %d", size, maxConfigBytes)})
	}
	compiled.Faults = slices.Concat(faults, compiled.Faults)
	w.review(current, &compiled)
	return config, compiled
}

// replace validates the config, and returns the change that stores it, with the connector as it then is.
// current has no Config if the connector is new.
func (w *Worker) replace(current state.Connector, given map[string]string) (View, state.Change, error) {
	name := current.Name
	config, compiled := w.check(current, given)
	if err := compiled.Err(); err != nil {
		return View{}, nil, err
	}

	var change state.Change
	if current.Config == nil {
		change = change.Target(name, current.Target)
	}
	tasks := compiled.plan.Tasks
	if current.Target == state.Stopped {
		tasks = 0
	}
	taskConfigs := w.taskConfigs(config, tasks)
	if maps.Equal(config, current.Config) {
		// The revision stays and running tasks are left alone, but whoever sends it again hopes for a new try.
		change = change.Tasks(name, taskConfigs).Restart(name, state.Restart{IncludeTasks: true, OnlyFailed: true})
	} else {
		change = change.Config(name, config).Tasks(name, taskConfigs)
	}
	current.Config, current.TaskConfigs = config, taskConfigs
	return View{w, current}, change, nil
}

// largestKey also returns the size of the whole config.
func largestKey(config map[string]string) (largest string, total int) {
	for key, value := range config {
		total += len(key) + len(value)
		if len(value) >= len(config[largest]) {
			largest = key
		}
	}
	return largest, total
}

// Delete removes a connector. Its offsets stay, as in Connect.
func (w *Worker) Delete(ctx context.Context, name string, condition Precondition) error {
	err := w.editExisting(ctx, name, func(current View) (state.Change, error) {
		return state.Change{}.Delete(name), condition.check(current.c)
	})
	if err != nil {
		return err
	}
	return w.statuses.Write(ctx, state.Report{}.ForgetTopics(name, w.statuses.Topics(name)))
}

// SetTarget pauses, resumes or stops a connector.
func (w *Worker) SetTarget(ctx context.Context, name string, target state.Target) error {
	return w.editExisting(ctx, name, func(current View) (state.Change, error) {
		var change state.Change
		switch config := current.c.Config; {
		case target == state.Stopped:
			change = change.Tasks(name, nil)
		case current.c.Target == state.Stopped && w.runs(config):
			change = change.Tasks(name, w.taskConfigs(config, w.compile(config).plan.Tasks))
		}
		return change.HeldTarget(name, target, current.c.Hold.Until), nil
	})
}

// Restart orders a restart, and returns the statuses that it leads to, the connector's first.
func (w *Worker) Restart(ctx context.Context, name string, order state.Restart) (current View, statuses []state.Status, err error) {
	var report state.Report
	err = w.editExisting(ctx, name, func(v View) (state.Change, error) {
		current, statuses, report = v, nil, nil
		if order.Task != nil {
			if err := v.HasTask(*order.Task); err != nil {
				return nil, err
			}
		}
		refresh(ctx, w.statuses)
		for _, unit := range w.units(v.c) {
			status := w.status(unit)
			if order.Covers(unit, status.State == state.Failed) {
				status.State = state.Restarting
				published := status
				published.Trace = "" // so that no worker goes on showing the old failure
				report = report.Status(unit, published)
			}
			statuses = append(statuses, status)
		}
		return state.Change{}.Restart(name, order), nil
	})
	if err == nil {
		err = w.statuses.Write(ctx, report)
	}
	return current, statuses, err
}

// SetClusterLogLevel sets a logger's level on every worker that is running.
func (w *Worker) SetClusterLogLevel(ctx context.Context, logger, level string) error {
	return w.edit(ctx, func() (state.Change, error) { return state.Change{}.LogLevel(logger, level), nil })
}

// Unmask returns a config with the secrets of the connector that it names in place of masks.
func (w *Worker) Unmask(ctx context.Context, config map[string]string) (map[string]string, error) {
	refresh(ctx, w.configs)
	current, _ := w.configs.Get(config[pipeline.NameKey])
	config, faults := w.unmask(current, config)
	return config, Validation{Faults: faults}.Err()
}
