package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"vecsink/internal/config/guesses"
	"vecsink/internal/worker/state"
)

// ErrExists says that a connector to create is there already.
var ErrExists = errors.New("already exists")

// Admin creates, changes and deletes connectors. Any worker may do so: it writes the config topic
// under that topic's lock.
type Admin struct {
	compiler   Compiler
	state      *clusterState
	connectors *Connectors
	scheduler  *scheduler
	baselines  *baselineChecker
	// secretGuesses limits, for each connector, how many wrong secrets Diff compares.
	secretGuesses *guesses.Limiter
}

// edit runs one read-modify-write of the config topic, and returns once this worker has acted on it.
// No worker writes in between. decide may be called more than once: see [state.Configs.Edit].
func (a *Admin) edit(ctx context.Context, decide func() (state.Change, error)) error {
	err := a.state.configs.Edit(ctx, decide)
	if _, fromKafka := errors.AsType[*state.KafkaError](err); fromKafka {
		return errors.New(a.compiler.Config.Redact(err.Error()))
	}
	if err == nil {
		a.scheduler.reconcile()
	}
	return err
}

// editExisting is edit for a connector that must exist.
func (a *Admin) editExisting(ctx context.Context, name string, decide func(View) (state.Change, error)) error {
	return a.edit(ctx, func() (state.Change, error) {
		current, err := a.connectors.view(name)
		if err != nil {
			return nil, err
		}
		return decide(current)
	})
}

// Create stores a new connector with that target.
func (a *Admin) Create(ctx context.Context, name string, config map[string]string, target state.Target) (created View, err error) {
	err = a.edit(ctx, func() (change state.Change, err error) {
		if _, exists := a.state.configs.Get(name); exists {
			return nil, fmt.Errorf("Connector %s %w", name, ErrExists)
		}
		created, change, err = a.replace(state.Connector{Name: name, Target: target}, config)
		return change, err
	})
	return created, err
}

// Put creates a connector or replaces its config.
func (a *Admin) Put(ctx context.Context, name string, config map[string]string, condition Precondition) (stored View, created bool, err error) {
	err = a.edit(ctx, func() (change state.Change, err error) {
		current, exists := a.state.configs.Get(name)
		current.Name, created = name, !exists
		if err := condition.check(current); err != nil {
			return nil, err
		}
		stored, change, err = a.replace(current, config)
		return change, err
	})
	return stored, created, err
}

// Patch sets some keys, and deletes those that are nil.
func (a *Admin) Patch(ctx context.Context, name string, patch map[string]*string, condition Precondition) (stored View, err error) {
	err = a.editExisting(ctx, name, func(current View) (change state.Change, err error) {
		if err := condition.check(current.c); err != nil {
			return nil, err
		}
		// Starting from the masked config means that a patch which changes an address must give the secrets again.
		config := current.Config(false)
		for key, value := range patch {
			delete(config, key)
			if value != nil {
				config[key] = *value
			}
		}
		stored, change, err = a.replace(current.c, config)
		return change, err
	})
	return stored, err
}

// replace validates the config, and returns the change that stores it, with the connector as it then is.
// current has no Config if the connector is new.
func (a *Admin) replace(current state.Connector, given map[string]string) (View, state.Change, error) {
	name := current.Name
	config, compiled := a.check(current, given)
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
	taskConfigs := a.compiler.taskConfigs(config, tasks)
	if maps.Equal(config, current.Config) {
		// The revision stays and running tasks are left alone. Sending a config again is how users retry, so failed tasks restart.
		change = change.Tasks(name, taskConfigs).Restart(name, state.Restart{IncludeTasks: true, OnlyFailed: true})
	} else {
		change = change.Config(name, config).Tasks(name, taskConfigs)
	}
	current.Config, current.TaskConfigs = config, taskConfigs
	return View{a.connectors, current}, change, nil
}

// Delete removes a connector. Its offsets stay, as in Connect.
func (a *Admin) Delete(ctx context.Context, name string, condition Precondition) error {
	err := a.editExisting(ctx, name, func(current View) (state.Change, error) {
		return state.Change{}.Delete(name), condition.check(current.c)
	})
	if err != nil {
		return err
	}
	return a.state.statuses.Write(ctx, state.Report{}.ForgetTopics(name, a.state.statuses.Topics(name)))
}

// SetTarget pauses, resumes or stops a connector.
func (a *Admin) SetTarget(ctx context.Context, name string, target state.Target) error {
	return a.editExisting(ctx, name, func(current View) (state.Change, error) {
		var change state.Change
		config := current.c.Config
		switch {
		case target == state.Stopped:
			change = change.Tasks(name, nil)
		case current.c.Target == state.Stopped && a.compiler.runs(config):
			change = change.Tasks(name, a.compiler.taskConfigs(config, a.compiler.compile(config).plan.Tasks))
		}
		return change.SuspendedTarget(name, target, current.c.Suspension.Until), nil
	})
}

// Restart requests a restart, and returns the statuses that it leads to, the connector's first.
func (a *Admin) Restart(ctx context.Context, name string, order state.Restart) (current View, statuses []state.Status, err error) {
	var report state.Report
	err = a.editExisting(ctx, name, func(v View) (state.Change, error) {
		current, statuses, report = v, nil, nil
		if order.Task != nil {
			if err := v.HasTask(*order.Task); err != nil {
				return nil, err
			}
		}
		catchUp(ctx, a.state.statuses)
		for _, item := range a.compiler.workItems(v.c) {
			status := a.scheduler.status(item)
			if order.Covers(item, status.State == state.Failed) {
				status.State = state.Restarting
				published := status
				published.Trace = "" // so that no worker goes on showing the old failure
				report = report.Status(item, published)
			}
			statuses = append(statuses, status)
		}
		return state.Change{}.Restart(name, order), nil
	})
	if err == nil {
		err = a.state.statuses.Write(ctx, report)
	}
	return current, statuses, err
}

// SetClusterLogLevel sets a logger's level on every worker that is running.
func (a *Admin) SetClusterLogLevel(ctx context.Context, logger, level string) error {
	return a.edit(ctx, func() (state.Change, error) { return state.Change{}.LogLevel(logger, level), nil })
}
