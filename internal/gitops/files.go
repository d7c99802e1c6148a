// Package gitops reads connectors from files, checks them, and makes a worker's connectors equal to them.
package gitops

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vecsink/internal/config/configjson"
	"vecsink/internal/config/propfile"
	"vecsink/internal/files/smallfile"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker"
	"vecsink/internal/worker/state"
	"vecsink/record"
)

// A Connector is one as a file declares it.
type Connector struct {
	File   string
	Config map[string]string
	// State is enforced by every apply, and InitialState only when the connector is created.
	// Each is RUNNING, PAUSED, STOPPED, or empty if the file does not say.
	State, InitialState string
}

// Name returns the connector's name.
func (c Connector) Name() string { return c.Config[pipeline.NameKey] }

// A Problem is a fault in a file or, if Warning is set, something that may be one.
type Problem struct {
	File      string `json:"file"`
	Connector string `json:"connector,omitempty"`
	Message   string `json:"message"`
	Warning   bool   `json:"warning,omitempty"`
}

func (p Problem) String() string {
	parts := []string{p.File, p.Connector, map[bool]string{true: "warning"}[p.Warning], p.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Problems lists the faults and warnings of a set of files.
type Problems []Problem

// Faults counts the problems that are not warnings.
func (ps Problems) Faults() int {
	return len(slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Warning }))
}

func (ps *Problems) add(c Connector, warning bool, messages ...string) {
	for _, message := range messages {
		*ps = append(*ps, Problem{c.File, c.Name(), message, warning})
	}
}

// Load reads files, and the JSON and YAML files within folders, except hidden ones. Finding
// no connector at all is an error, since a wrong path could otherwise prune them all.
func Load(paths []string) (connectors []Connector, problems Problems, err error) {
	var files []string
	for _, path := range paths {
		files, err = appendFiles(files, filepath.Clean(path), true)
		if err != nil {
			return nil, nil, err
		}
	}
	slices.Sort(files)
	problems = Problems{}
	declaredIn := map[string]string{}
	for _, file := range slices.Compact(files) {
		found, err := ReadFile(file)
		if err != nil {
			problems = append(problems, Problem{File: file, Message: err.Error()})
		}
		for _, c := range found {
			if first, twice := declaredIn[c.Name()]; twice {
				problems.add(c, false, "a connector of this name is also declared in "+first)
			} else {
				declaredIn[c.Name()], connectors = file, append(connectors, c)
			}
		}
	}
	if len(connectors)+len(problems) == 0 {
		return nil, nil, fmt.Errorf("%s: no .json, .yaml or .yml file there declares a connector", strings.Join(paths, ", "))
	}
	return connectors, problems, nil
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// appendFiles follows links, as a mounted ConfigMap is made of them.
func appendFiles(files []string, path string, named bool) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if named || slices.Contains([]string{".json", ".yaml", ".yml"}, extension(path)) {
			files = append(files, path)
		}
		return files, nil
	}
	entries, err := os.ReadDir(path)
	for i := 0; i < len(entries) && err == nil; i++ {
		if name := entries[i].Name(); !strings.HasPrefix(name, ".") {
			files, err = appendFiles(files, filepath.Join(path, name), false)
		}
	}
	return files, err
}

// ReadFile reads JSON, YAML or, under any other extension, properties. A connector without a
// name is named after its file. Errors quote no value, and do not name the file.
func ReadFile(path string) (connectors []Connector, err error) {
	data, err := smallfile.Read(os.OpenFile, path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	var documents []record.Value
	switch extension(path) {
	case ".json":
		documents = make([]record.Value, 1)
		documents[0], err = configjson.Object(data)
	case ".yaml", ".yml":
		documents, err = parseYAML(data)
	default:
		if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
			return nil, errors.New("it looks like JSON; give it the extension .json")
		}
		connectors = make([]Connector, 1)
		connectors[0].Config, err = propfile.Parse(data)
	}
	for i := 0; i < len(documents) && err == nil; i++ {
		connectors, err = appendDocument(connectors, documents[i])
	}
	if err != nil {
		return nil, err
	}
	for i := range connectors {
		c := &connectors[i]
		c.File, c.Config[pipeline.NameKey] = path, strings.TrimSpace(c.Name())
		if c.Name() == "" {
			c.Config[pipeline.NameKey] = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		}
	}
	return connectors, nil
}

// appendDocument takes a flat config, {name, config}, or a Kubernetes resource.
func appendDocument(connectors []Connector, whole record.Value) ([]Connector, error) {
	if kind, _ := whole.Get("kind"); !kind.IsNull() {
		if class, _ := whole.Get(pipeline.ClassKey); class.IsNull() {
			return appendResource(connectors, kind.Str(), whole)
		}
	}
	var c Connector
	var err error
	object, _ := whole.Get("config")
	if object.Kind() != record.KindStruct {
		c.Config, err = flatten(whole)
		return append(connectors, c), err
	}
	c.Config, err = flatten(object)
	if err != nil {
		return nil, err
	}
	if name, _ := whole.Get(pipeline.NameKey); !name.IsNull() {
		if inner, named := c.Config[pipeline.NameKey]; named && inner != name.Literal() {
			return nil, errors.New(`"name" differs from the name within "config"`)
		}
		c.Config[pipeline.NameKey] = name.Literal()
	}
	c.InitialState, err = stateOf(whole, "initial_state")
	return append(connectors, c), err
}

func flatten(object record.Value) (map[string]string, error) {
	config, faults := configjson.Flat(object)
	return config, worker.Validation{Faults: faults}.Err()
}

func stateOf(object record.Value, name string) (string, error) {
	value, _ := object.Get(name)
	if value.IsNull() {
		return "", nil
	}
	if known := strings.ToUpper(value.Str()); slices.Contains([]string{state.Running, state.StatePaused, state.StateStopped}, known) {
		return known, nil
	}
	return "", fmt.Errorf("%s is not one of: running, paused, stopped", name)
}
