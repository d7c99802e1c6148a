package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"vecsink/connector"
	"vecsink/internal/config/secrets"
	"vecsink/internal/pipeline"
	"vecsink/internal/worker/baseline"
	"vecsink/internal/worker/state"
)

// maxConfigBytes keeps a config within one Kafka record of the default size.
const maxConfigBytes = 400 << 10

// ValidateUpdate is Validate for a config that may hold the masks of the connector that it names.
func (a *Admin) ValidateUpdate(config map[string]string) Validation {
	current, _ := a.state.configs.Get(config[pipeline.NameKey])
	config, faults := a.unmask(current, config)
	compiled := a.compiler.compile(config)
	compiled.Faults = append(faults, compiled.Faults...)
	a.baselines.review(current, &compiled)
	return compiled.Validation
}

// Unmask returns a config with the secrets of the connector that it names in place of masks.
func (a *Admin) Unmask(ctx context.Context, config map[string]string) (map[string]string, error) {
	catchUp(ctx, a.state.configs)
	current, _ := a.state.configs.Get(config[pipeline.NameKey])
	config, faults := a.unmask(current, config)
	return config, Validation{Faults: faults}.Err()
}

// check returns the config that would replace current's, compiled, with all its faults.
func (a *Admin) check(current state.Connector, given map[string]string) (map[string]string, compiled) {
	config, faults := a.unmask(current, given)
	compiled := a.compiler.compile(config)
	if config[pipeline.NameKey] != current.Name {
		faults = append(faults, &connector.Fault{Key: pipeline.NameKey, Message: fmt.Sprintf("it differs from the connector's name, %q", current.Name)})
	}
	if key, size := largestKey(config); size > maxConfigBytes {
		faults = append(faults, &connector.Fault{Key: key, Message: fmt.Sprintf("the config has %d bytes, past the limit of %d", size, maxConfigBytes)})
	}
	compiled.Faults = slices.Concat(faults, compiled.Faults)
	a.baselines.review(current, &compiled)
	return config, compiled
}

// unmask returns the config with its name, and with the stored secrets in place of masks.
func (a *Admin) unmask(current state.Connector, given map[string]string) (map[string]string, []*connector.Fault) {
	config := maps.Clone(given)
	if _, named := config[pipeline.NameKey]; !named {
		config[pipeline.NameKey] = current.Name
	}
	// References are resolved here, as one may name the plugin that makes a key an address.
	return secrets.Unmask(config, current.Config, secrets.Change{
		ShownBefore: a.compiler.finder(current.Config), ShownAfter: a.compiler.finder(config),
		RunBefore: a.compiler.finder(a.compiler.resolve(current.Config).Values), RunAfter: a.compiler.finder(a.compiler.resolve(config).Values),
	})
}

// largestKey returns the key with the longest value, and the size of the whole config.
func largestKey(config map[string]string) (largest string, total int) {
	for key, value := range config {
		total += len(key) + len(value)
		if len(value) >= len(config[largest]) {
			largest = key
		}
	}
	return largest, total
}

// Review says whether a config that holds no masks could replace that of the connector that it names.
// For an invalid config the verdict is empty.
func (a *Admin) Review(config map[string]string) baseline.Verdict {
	compiled := a.compiler.compile(config)
	if compiled.Err() != nil {
		return baseline.Verdict{}
	}
	current, _ := a.state.configs.Get(compiled.plan.Name)
	return a.baselines.verdict(current, compiled)
}
