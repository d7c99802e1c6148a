package rest

import (
	"net/http"
	"strconv"

	"vecsink/internal/worker"
	"vecsink/internal/worker/state"
)

type taskStatus struct {
	ID int `json:"id"`
	state.Status
}

type connectorStatus struct {
	Name      string       `json:"name"`
	Connector state.Status `json:"connector"`
	Tasks     []taskStatus `json:"tasks"`
	Type      string       `json:"type"`
}

func status(v worker.View) any { return statusOf(v, v.Statuses()) }

func statusOf(v worker.View, statuses []state.Status) connectorStatus {
	whole := connectorStatus{Name: v.Name(), Connector: statuses[0], Tasks: []taskStatus{}, Type: v.Type()}
	for id, task := range statuses[1:] {
		whole.Tasks = append(whole.Tasks, taskStatus{id, task})
	}
	return whole
}

func taskParam(r *http.Request) (int, error) {
	task, err := strconv.Atoi(param(r, "task"))
	if err != nil {
		return 0, failf(http.StatusNotFound, "%q is not a task's number", param(r, "task"))
	}
	return task, nil
}

func (a *api) taskStatus(r *http.Request) (reply, error) {
	task, err := taskParam(r)
	if err != nil {
		return reply{}, err
	}
	v, err := a.connectors.Get(r.Context(), param(r, "name"))
	if err == nil {
		err = v.HasTask(task)
	}
	if err != nil {
		return reply{}, err
	}
	return ok(taskStatus{task, v.Statuses()[1+task]})
}

func (a *api) setTarget(target state.Target, success int) handler {
	return func(r *http.Request) (reply, error) {
		return reply{status: success}, a.admin.SetTarget(r.Context(), param(r, "name"), target)
	}
}

func (a *api) restart(r *http.Request) (reply, error) {
	order := state.Restart{IncludeTasks: flag(r, "includeTasks", false), OnlyFailed: flag(r, "onlyFailed", false)}
	v, statuses, err := a.admin.Restart(r.Context(), param(r, "name"), order)
	if err != nil || !order.IncludeTasks && !order.OnlyFailed {
		return reply{status: http.StatusNoContent}, err
	}
	return reply{status: http.StatusAccepted, body: statusOf(v, statuses)}, nil
}

func (a *api) restartTask(r *http.Request) (reply, error) {
	task, err := taskParam(r)
	if err == nil {
		_, _, err = a.admin.Restart(r.Context(), param(r, "name"), state.Restart{Task: &task})
	}
	return reply{status: http.StatusNoContent}, err
}

func (a *api) topics(r *http.Request) (reply, error) {
	name := param(r, "name")
	topics, err := a.activeTopics.List(r.Context(), name)
	if err != nil {
		return reply{}, err
	}
	return ok(map[string]any{name: map[string]any{"topics": append([]string{}, topics...)}})
}

func (a *api) resetTopics(r *http.Request) (reply, error) {
	return reply{status: http.StatusAccepted}, a.activeTopics.Reset(r.Context(), param(r, "name"))
}
