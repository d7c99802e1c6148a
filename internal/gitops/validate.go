package gitops

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/providers"
	"vecsink/internal/files/folders"
	"vecsink/internal/source"
	"vecsink/internal/worker"
)

// validationKeys matches the worker's keys that affect whether a config is valid. None holds a secret.
var validationKeys = regexp.MustCompile(`^((key|value)\.converter|group\.id$|\w+\.storage\.topic$|connector\.)`)

// Validate checks connectors as a worker with those keys would; they may be nil. It reads no
// secret and calls no server, so it cannot check a value that holds a provider's reference.
func Validate(connectors []Connector, workerKeys map[string]string, plugins connector.Plugins, sources []source.Plugin) (problems Problems, err error) {
	keys := maps.Clone(workerKeys)
	if keys == nil {
		keys = map[string]string{folders.Key: "/"}
	}
	maps.DeleteFunc(keys, func(key, _ string) bool { return !validationKeys.MatchString(key) })
	config, err := worker.ParseConfig(keys, plugins, nil)
	if err != nil {
		return nil, err
	}
	known := connector.SplitList(workerKeys[providers.ListKey])
	for _, c := range connectors {
		verdict := worker.Compiler{Config: config, Plugins: plugins, Sources: sources}.Validate(c.Config)
		for _, fault := range verdict.Faults {
			alias := providers.Unresolved(c.Config[fault.Key])
			switch {
			case alias != "" && (workerKeys == nil || slices.Contains(known, alias)):
			case strings.Contains(fault.Key, ".override.") && c.Config[fault.Key] == "":
				problems.add(c, true, fault.Error()+"; the worker's own client keys, which are not looked at here, may supply it")
			default:
				problems.add(c, false, fault.Error())
			}
		}
		for _, warning := range verdict.Warnings {
			key, _, isReference := strings.Cut(warning, " refers to the config provider")
			if !isReference || workerKeys != nil && !slices.Contains(known, providers.Unresolved(c.Config[key])) {
				problems.add(c, true, warning)
			}
		}
	}
	return problems, nil
}
