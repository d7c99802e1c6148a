package rest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"vecsink/internal/config/configjson"
	"vecsink/internal/worker"
	"vecsink/internal/worker/state"
	"vecsink/record"
)

type connectorInfo struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
	Tasks  []state.WorkItem  `json:"tasks"`
	Type   string            `json:"type"`
}

// read answers with one aspect of the connector in the path.
func (a *api) read(aspect func(worker.View) any) handler {
	return func(r *http.Request) (reply, error) {
		v, err := a.connectors.Get(r.Context(), param(r, "name"))
		if err != nil {
			return reply{}, err
		}
		return ok(aspect(v))
	}
}

func (a *api) info(v worker.View) any {
	info := connectorInfo{Name: v.Name(), Config: v.Config(a.reveal), Tasks: []state.WorkItem{}, Type: v.Type()}
	for task := range v.TaskConfigs(true) {
		info.Tasks = append(info.Tasks, state.WorkItem{Connector: v.Name(), Task: task})
	}
	return info
}

func (a *api) config(v worker.View) any { return v.Config(a.reveal) }

func (a *api) tasks(v worker.View) any {
	tasks := []map[string]any{}
	for task, config := range v.TaskConfigs(a.reveal) {
		tasks = append(tasks, map[string]any{"id": state.WorkItem{Connector: v.Name(), Task: task}, "config": config})
	}
	return tasks
}

func (a *api) tasksConfig(v worker.View) any {
	configs := map[string]any{}
	for task, config := range v.TaskConfigs(a.reveal) {
		configs[state.WorkItem{Connector: v.Name(), Task: task}.String()] = config
	}
	return configs
}

func (a *api) listConnectors(r *http.Request) (reply, error) {
	expand, expanded := r.URL.Query()["expand"]
	names, details := []string{}, map[string]map[string]any{}
	for _, v := range a.connectors.List(r.Context()) {
		names = append(names, v.Name())
		details[v.Name()] = map[string]any{}
		for aspect, of := range map[string]func(worker.View) any{"info": a.info, "status": status} {
			if slices.Contains(expand, aspect) {
				details[v.Name()][aspect] = of(v)
			}
		}
	}
	if expanded {
		return ok(details)
	}
	return ok(names)
}

var initialStates = map[string]state.Target{"RUNNING": state.Started, "PAUSED": state.Paused, "STOPPED": state.Stopped}

func (a *api) createConnector(r *http.Request) (reply, error) {
	body, err := readObject(r)
	if err != nil {
		return reply{}, err
	}
	object, _ := body.Get("config")
	if object.Kind() != record.KindStruct {
		return reply{}, failf(http.StatusBadRequest, `this route takes {"name": ..., "config": {...}}; the config's keys alone are for PUT /connectors/{name}/config`)
	}
	config, err := a.flatConfig(object)
	if err != nil {
		return reply{}, err
	}
	target := state.Started
	if initial, _ := body.Get("initial_state"); !initial.IsNull() {
		target = initialStates[strings.ToUpper(initial.Text())]
		if target == "" {
			return reply{}, failf(http.StatusBadRequest, "initial_state is %s, and not one of: RUNNING, PAUSED, STOPPED", initial.Describe())
		}
	}
	var name string
	if given, _ := body.Get("name"); !given.IsNull() {
		name = strings.TrimSpace(given.Literal())
	}
	v, err := a.admin.Create(r.Context(), name, config, target)
	if err != nil {
		return reply{}, err
	}
	return a.created(r, v), nil
}

func (a *api) created(r *http.Request, v worker.View) reply {
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	return reply{status: http.StatusCreated, body: a.info(v), location: scheme + "://" + r.Host + "/connectors/" + url.PathEscape(v.Name())}
}

func (a *api) putConfig(r *http.Request) (reply, error) {
	config, err := a.readConfig(r)
	if err != nil {
		return reply{}, err
	}
	v, created, err := a.admin.Put(r.Context(), param(r, "name"), config, ifMatch(r))
	switch {
	case err != nil:
		return reply{}, err
	case created:
		return a.created(r, v), nil
	default:
		return ok(a.info(v))
	}
}

func (a *api) patchConfig(r *http.Request) (reply, error) {
	body, err := readObject(r)
	if err != nil {
		return reply{}, err
	}
	patch, faults := configjson.Patch(body)
	if faults != nil {
		return reply{}, &worker.InvalidConfigError{Faults: faults}
	}
	v, err := a.admin.Patch(r.Context(), param(r, "name"), patch, ifMatch(r))
	if err != nil {
		return reply{}, err
	}
	return ok(a.info(v))
}

func (a *api) deleteConnector(r *http.Request) (reply, error) {
	return reply{status: http.StatusNoContent}, a.admin.Delete(r.Context(), param(r, "name"), ifMatch(r))
}
