package rest

import (
	"io"
	"net/http"

	"vecsink/internal/config/configjson"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker"
	"vecsink/record"
)

// maxBodyBytes is far above any config, which must fit one Kafka record.
const maxBodyBytes = 1 << 20

// readObject returns the request's JSON object. It takes any content type, as `curl -d`
// sends a form's; browsers' forms are turned away before they get here.
func readObject(r *http.Request) (record.Value, error) {
	data, err := io.ReadAll(r.Body)
	if is[*http.MaxBytesError](err) {
		return record.Value{}, failf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", maxBodyBytes)
	}
	var body record.Value
	if err == nil {
		body, err = configjson.Object(data)
	}
	if err != nil {
		return body, failf(http.StatusBadRequest, "the request's body: %v", err)
	}
	return body, nil
}

func (a *api) readConfig(r *http.Request) (map[string]string, error) {
	body, err := readObject(r)
	if err != nil {
		return nil, err
	}
	if inner, _ := body.Get("config"); inner.Kind() == record.KindStruct {
		return nil, failf(http.StatusBadRequest, `this route takes the config's keys alone; {"name", "config"} is for POST /connectors`)
	}
	return a.flatConfig(body)
}

func (a *api) flatConfig(object record.Value) (map[string]string, error) {
	config, faults := configjson.Flat(object)
	if faults != nil {
		return nil, &worker.InvalidConfigError{Faults: faults}
	}
	return config, a.checkClass(config[pipeline.ClassKey])
}
