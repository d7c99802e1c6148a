package worker

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/config/providers"
	"vecsink/internal/config/secrets"
	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/source"
	"vecsink/internal/worker/state"
)

// A Validation is the verdict on a connector's config. It holds no secret.
type Validation struct {
	Keys     []connector.Key   // all that apply to this config
	Values   map[string]string // as given, masked
	Faults   []*connector.Fault
	Warnings []string
}

// An InvalidConfigError lists everything that is wrong with a config.
type InvalidConfigError struct{ Faults []*connector.Fault }

// Error begins as Connect's message does, which clients look for.
func (e *InvalidConfigError) Error() string {
	lines := []string{fmt.Sprintf("Connector configuration is invalid and contains the following %d error(s):", len(e.Faults))}
	for _, fault := range e.Faults {
		lines = append(lines, fault.Error())
	}
	return strings.Join(lines, "\n")
}

// Err returns an [InvalidConfigError] if there are faults.
func (v Validation) Err() error {
	if len(v.Faults) == 0 {
		return nil
	}
	return &InvalidConfigError{v.Faults}
}

// A compiled config is ready for one task to run, if it has no faults.
type compiled struct {
	Validation
	clients
	plan       *pipeline.Plan
	source     source.Source
	sourceKeys []connector.Key
	redactor   secrets.Redactor
	parser     *configparser.Parser
	// references holds the values that config providers have filled in, as they were typed, by key.
	references map[string]string
}

// complete gives the plugins' host what they need to run, and returns it.
func (c compiled) complete(clusterID string, log *slog.Logger) *connector.Host {
	host := c.plan.Host
	host.Cluster, host.Kafka, host.Log = clusterID, c.plugins, log
	return host
}

// A Compiler checks connector configs. It needs no Kafka.
type Compiler struct {
	Config  *Config
	Plugins connector.Plugins
	// Sources must not be empty. The first serves for a config whose source key is invalid.
	Sources []source.Plugin
}

// Validate checks a config as a worker would before it stores it.
func (c Compiler) Validate(config map[string]string) Validation { return c.compile(config).Validation }

// Warnings returns what is legal in a config, but probably a mistake.
func (c Compiler) Warnings(config map[string]string) []string { return c.compile(config).Warnings }

// read returns the parts of a compiled config that need no secrets to be masked.
func (c Compiler) read(values map[string]string) compiled {
	p := configparser.New(values)
	p.Host.Folders = c.Config.own.List(foldersKey)
	p.Host.Reserved = func(topic string) bool { return topic != "" && slices.Contains(c.Config.stateTopics(), topic) }
	plan := pipeline.Compile(p, c.Plugins, c.Config.values)
	plan.KeyConverterAssumed = !c.Config.namesKeyConverter && strings.TrimSpace(values[keyConverterKey]) == ""
	clients := c.Config.compileClients(p, values)
	plugin := source.Choose(p, c.Sources)
	return compiled{
		parser: p, plan: plan, clients: clients,
		source: plugin.New(p, c.Config.sourceConnector(plan, clients)), sourceKeys: plugin.Keys,
	}
}

// resolve fills in config providers' references. It refuses them in keys whose values become names, as replies and dead letters show those.
func (c Compiler) resolve(config map[string]string) providers.Resolved {
	resolved := c.Config.providers.Resolve(config)
	for _, key := range []string{pipeline.NameKey, "transforms", "predicates", joins.ListKey} {
		if resolved.Fetched[key] != nil {
			resolved.Values[key] = config[key]
			resolved.Faults = append(resolved.Faults, &connector.Fault{Key: key, Message: "names are shown to everyone, so they cannot come from a config provider"})
		}
	}
	return resolved
}

func (c Compiler) compile(config map[string]string) compiled {
	resolved := c.resolve(config)
	c.lendRegistry(resolved.Values)
	result := c.read(resolved.Values)
	p, plan, clients := result.parser, result.plan, result.clients
	resolved.Faults = append(resolved.Faults, c.Config.checkBorrowing(resolved.Fetched, clients.diverted)...)
	c.checkAgainstWorker(p, plan, clients)
	finder := secrets.NewFinder(p.Keys)
	result.Validation = Validation{Keys: p.Keys, Values: finder.MaskConfig(config), Faults: resolved.Faults}
	result.references = map[string]string{}
	result.redactor = secrets.NewRedactor(slices.Concat(finder.Secrets(resolved.Values), resolved.Secrets, c.Config.lentSecrets))
	for key := range resolved.Fetched {
		result.references[key] = result.Values[key]
	}
	shown := slices.Collect(maps.Values(result.Values))
	for _, fault := range p.Faults {
		if slices.ContainsFunc(resolved.Faults, func(f *connector.Fault) bool { return f.Key == fault.Key }) {
			continue
		}
		message := result.redactor.RedactReply(fault.Message, shown)
		// The message may quote any part of the secret, unless it was written for a key that holds one.
		if config[fault.Key] != resolved.Values[fault.Key] && !finder.IsPassword(fault.Key) {
			message = "the value is not valid for this key once its references are resolved"
		}
		result.Faults = append(result.Faults, &connector.Fault{Key: fault.Key, Message: message})
	}
	result.Warnings = plan.Warnings(p, func(key string) bool {
		_, override := isOverride(key)
		return override || strings.HasPrefix(key, "header.converter.")
	})
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if alias := providers.Unresolved(config[key]); alias != "" && c.Config.providers[alias] == nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s refers to the config provider %q, which this worker lacks, so it is used as written", key, alias))
		}
	}
	return result
}

func (c Compiler) checkAgainstWorker(p *configparser.Parser, plan *pipeline.Plan, clients clients) {
	if clients.consumer.Group(plan.Name) == c.Config.own.String(groupKey) {
		p.Fail(pipeline.NameKey, errors.New("the connector's consumer group would be the workers' own group; choose another name or group"))
	}
	for _, topic := range c.Config.stateTopics() {
		if slices.Contains(plan.Topics, topic) {
			p.Fail(pipeline.TopicsKey, fmt.Errorf("%s holds the worker's own state, and cannot be read", topic))
		}
		if topic != "" && plan.DeadLetterTopic == topic {
			p.Fail(pipeline.DeadLetterTopicKey, fmt.Errorf("%s holds the worker's own state, and cannot take dead letters", topic))
		}
	}
}

// finder returns a finder of the config's secret keys. It resolves no references.
func (c Compiler) finder(config map[string]string) secrets.Finder {
	return secrets.NewFinder(c.read(config).parser.Keys)
}

// runs reports whether the config's class is one that this worker has.
func (c Compiler) runs(config map[string]string) bool {
	_, ok := configparser.Lookup(c.Plugins.Sinks, config[pipeline.ClassKey])
	return ok
}

// taskConfigs returns the records that a Java worker would write for the connector's tasks.
func (c Compiler) taskConfigs(config map[string]string, count int) []map[string]string {
	plugin, _ := configparser.Lookup(c.Plugins.Sinks, config[pipeline.ClassKey])
	own := maps.Clone(config)
	own["task.class"] = strings.TrimSuffix(plugin.Class, "Connector") + "Task"
	return slices.Repeat([]map[string]string{own}, count)
}

// declaredTasks returns a config's tasks.max, if that is a plain number.
func declaredTasks(config map[string]string) (int, bool) {
	text := strings.TrimSpace(config[pipeline.TasksMaxKey])
	if text == "" {
		return 1, true
	}
	count, err := strconv.Atoi(text)
	return count, err == nil && count >= 1 && count <= pipeline.MaxTasks
}

// SinkKeys returns what a connector of the sink's class takes, whatever else its config says.
func (c Compiler) SinkKeys(class string) []connector.Key {
	p := configparser.New(map[string]string{pipeline.ClassKey: class})
	pipeline.Compile(p, c.Plugins, c.Config.values)
	source.Choose(p, c.Sources)
	return p.Keys
}

// Converters returns the classes that read a config's keys and values, if the config is valid.
func (c Compiler) Converters(config map[string]string) (classes map[connector.Part]string, err error) {
	compiled := c.compile(config)
	classes = map[connector.Part]string{}
	for _, part := range []connector.Part{connector.KeyPart, connector.ValuePart} {
		plugin, _ := configparser.Lookup(c.Plugins.Converters, compiled.plan.Converter(part))
		classes[part] = plugin.Class
	}
	return classes, compiled.Err()
}

// workItems returns the connector and those of its tasks that should exist.
func (c Compiler) workItems(of state.Connector) []state.WorkItem {
	items := []state.WorkItem{{Connector: of.Name, Task: state.NoTask}}
	if of.Target == state.Stopped || !c.runs(of.Config) {
		return items
	}
	count, plain := declaredTasks(of.Config)
	if !plain { // a provider's reference, which was resolved when the tasks were committed
		count = max(1, len(of.TaskConfigs))
	}
	for task := range count {
		items = append(items, state.WorkItem{Connector: of.Name, Task: task})
	}
	return items
}
