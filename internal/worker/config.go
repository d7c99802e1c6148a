package worker

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/config/providers"
	"vecsink/internal/config/secrets"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/logging"
)

const (
	groupKey          = "group.id"
	sessionKey        = "session.timeout.ms"
	heartbeatKey      = "heartbeat.interval.ms"
	rebalanceKey      = "rebalance.timeout.ms"
	configTopicKey    = "config.storage.topic"
	configReplicasKey = "config.storage.replication.factor"
	statusTopicKey    = "status.storage.topic"
	statusReplicasKey = "status.storage.replication.factor"
	statusCountKey    = "status.storage.partitions"
	offsetTopicKey    = "offset.storage.topic"
	keyConverterKey   = "key.converter"
	valueConverterKey = "value.converter"
	flushIntervalKey  = "offset.flush.interval.ms"
	policyKey         = "connector.client.config.override.policy"
	allowlistKey      = "connector.client.config.override.allowlist"
	trackingKey       = "topic.tracking.enable"
	trackingResetKey  = "topic.tracking.allow.reset"
	foldersKey        = "connector.file.folders"
	logLevelKey       = "log.level"
	logFormatKey      = "log.format"
)

var replicas = connector.Between(-1, math.MaxInt16)

// Keys declares the worker's own settings.
var Keys = []connector.Key{
	{Name: groupKey, Type: connector.String, Default: "vecsink", Doc: "Workers with one `group.id` and the same storage topics are a cluster."},
	{Name: configTopicKey, Type: connector.String, Doc: "The compacted topic of connector configs. Unset: `<group.id>-configs`."},
	{Name: configReplicasKey, Type: connector.Int, Check: replicas, Doc: "Its replicas, if it is created. Unset: 3, or the number of brokers if that is less."},
	{Name: statusTopicKey, Type: connector.String, Doc: "The compacted topic of statuses. Unset: `<group.id>-status`."},
	{Name: statusReplicasKey, Type: connector.Int, Check: replicas, Doc: "Its replicas, if it is created. Unset: 3, or the number of brokers if that is less."},
	{Name: statusCountKey, Type: connector.Int, Default: "5", Check: connector.Between(-1, 1000), Doc: "Its partitions, if it is created."},
	{Name: offsetTopicKey, Type: connector.String, Doc: "Left untouched: only source connectors use it. A sink's offsets are its consumer group's."},
	{Name: keyConverterKey, Type: connector.ClassName, Default: "org.apache.kafka.connect.storage.StringConverter", Doc: "For connectors that name none. Its options go under `key.converter.`."},
	{Name: valueConverterKey, Type: connector.ClassName, Default: "org.apache.kafka.connect.json.JsonConverter", Doc: "For connectors that name none. Its options go under `value.converter.`."},
	{Name: flushIntervalKey, Type: connector.Int, Default: "1000", Check: kafkaclient.Positive, Doc: "Time between offset commits. Tasks also commit when they stop."},
	{Name: sessionKey, Type: connector.Int, Default: "10000", Check: connector.Between(10, math.MaxInt32), Doc: "How long a dead worker keeps its tasks, and a worker cut off from Kafka goes on."},
	{Name: heartbeatKey, Type: connector.Int, Default: "1000", Check: kafkaclient.Positive, Doc: "Time between heartbeats; at most a third of the session is used."},
	{Name: rebalanceKey, Type: connector.Int, Default: "20000", Check: kafkaclient.Positive, Doc: "Time that workers have to join a rebalance."},
	{Name: policyKey, Type: connector.String, Default: "All", Check: checkPolicy, Doc: "Which client keys a connector may set under `consumer.override.`, `producer.override.` and `admin.override.`: `All`, `None`, `Principal` or `Allowlist`."},
	{Name: allowlistKey, Type: connector.List, Doc: "The keys that `Allowlist` allows."},
	{Name: trackingKey, Type: connector.Boolean, Default: "true", Doc: "Whether to record which topics each connector has read."},
	{Name: trackingResetKey, Type: connector.Boolean, Default: "true", Doc: "Whether that record may be reset."},
	{Name: providers.ListKey, Type: connector.List, Doc: "Aliases of config providers. Each has a `config.providers.<alias>.class`, and its keys under `config.providers.<alias>.param.`."},
	{Name: foldersKey, Type: connector.List, Doc: "Folders that hold the files which a connector's config may name, such as lists of names and models. Unset, it may name none."},
	{Name: logLevelKey, Type: connector.String, Default: "INFO", Choices: logging.Levels(), Doc: "The minimum level to log."},
	{Name: logFormatKey, Type: connector.String, Default: "text", Choices: []string{"text", "json"}, Doc: "`json` writes the log as one object a line, for a collector."},
}

// javaOnly matches the keys of a Java worker that mean nothing here, and raise no warning.
var javaOnly = regexp.MustCompile(`^(plugin\.|offset\.(storage|flush)\.|internal\.|log4j|header\.converter|admin\.|scheduled\.rebalance|connect\.protocol|` +
	`task\.shutdown|worker\.(un)?sync|exactly\.once|topic\.creation|metric|inter\.worker|confluent\.|(consumer|producer)\.|(key|value)\.converter\.)`)

// Config is a worker's checked configuration.
type Config struct {
	// Warnings lists what is legal but probably a mistake.
	Warnings []string

	values map[string]string // resolved, with the default converters filled in
	// namesKeyConverter is false where values has only the default.
	namesKeyConverter bool
	own               connector.Config
	kafka             kafkaclient.Options
	providers         providers.Set
	// lentSecrets are the worker's secrets that connectors may use. The REST API's are not: masking one in an
	// error about a record would confirm that the record had guessed it.
	lentSecrets []string
	redactor    secrets.Redactor
}

// Environment returns the keys that CONNECT_* variables set, named as in Confluent's images.
func Environment(environ []string) map[string]string {
	spelling := strings.NewReplacer("___", "-", "__", "_", "_", ".")
	values := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutPrefix(name, "CONNECT_"); ok {
			values[spelling.Replace(strings.ToLower(name))] = value
		}
	}
	return values
}

// ParseConfig checks a worker's keys, and reports all faults at once. others reads the
// keys that are not the worker's own, such as the REST server's.
func ParseConfig(given map[string]string, plugins connector.Plugins, others func(*configparser.Parser)) (*Config, error) {
	c := &Config{}
	unresolved := configparser.New(given)
	c.providers = providers.Parse(unresolved, connector.SplitList(given[providers.ListKey]))
	resolved := c.providers.Resolve(given)
	c.values = resolved.Values

	p := configparser.New(c.values)
	p.Faults = slices.Concat(unresolved.Faults, resolved.Faults)
	p.Section("", unresolved.Keys)
	c.own = p.Section("", Keys)
	c.kafka = kafkaclient.ParseOptions(p)
	p.Section("consumer.", slices.Concat(kafkaclient.Keys, kafkaclient.ConsumerKeys))
	p.Section("producer.", kafkaclient.Keys)
	p.Section("admin.", kafkaclient.Keys)
	c.namesKeyConverter = c.own.Given(keyConverterKey)
	for _, key := range []string{keyConverterKey, valueConverterKey} {
		// A converter that we lack fails only the connectors that rely on it.
		c.values[key] = c.own.String(key)
		if _, err := configparser.Find(plugins.Converters, c.values[key]); err != nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: %v", key, err))
		} else {
			configparser.Build(p, plugins.Converters, key, c.values[key], key+".")
		}
	}
	if c.own.String(groupKey) == "" {
		p.Fail(groupKey, errors.New("name the group, or leave the key out"))
	}
	if c.configTopic().Name == c.statusTopic().Name {
		p.Fail(statusTopicKey, fmt.Errorf("it must differ from %s", configTopicKey))
	}
	ownKeys := len(p.Keys)
	if others != nil {
		others(p)
	}

	finder := secrets.NewFinder(p.Keys)
	c.redactor = secrets.NewRedactor(append(finder.Secrets(c.values), resolved.Secrets...))
	lent := maps.Clone(c.values)
	for _, key := range p.Keys[ownKeys:] {
		delete(lent, key.Name)
	}
	c.lentSecrets = finder.Secrets(lent)
	for key := range lent {
		c.lentSecrets = append(c.lentSecrets, resolved.Fetched[key]...)
	}
	c.Warnings = append(c.Warnings, p.Warnings(javaOnly.MatchString)...)
	for _, alias := range slices.Sorted(maps.Keys(c.providers)) {
		if !c.providers[alias].Confined() {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the config provider %q lets connector configs read any secret that the worker can; "+
				"confine it with its allowed.paths or allowlist.pattern", alias))
		}
	}
	if err := p.Err(); err != nil {
		return nil, fmt.Errorf("the worker's config is invalid:\n%s", c.Redact(err.Error()))
	}
	return c, nil
}

// Redact masks the worker's own secrets in text.
func (c *Config) Redact(text string) string { return c.redactor.Redact(text) }

// LogsJSON reports whether the log is for a program.
func (c *Config) LogsJSON() bool { return c.own.String(logFormatKey) == "json" }

// Loggers returns the worker's loggers, which write to out.
func (c *Config) Loggers(out io.Writer) *logging.Loggers {
	if c.LogsJSON() {
		return logging.NewJSON(out, c.own.String(logLevelKey))
	}
	return logging.New(out, c.own.String(logLevelKey))
}

func (c *Config) topic(nameKey, suffix, replicasKey string, partitions int) kafkaclient.Topic {
	name := c.own.String(nameKey)
	if name == "" {
		name = c.own.String(groupKey) + suffix
	}
	return kafkaclient.Topic{Name: name, Partitions: partitions, Replicas: c.own.Int(replicasKey), Compacted: true}
}

func (c *Config) configTopic() kafkaclient.Topic {
	return c.topic(configTopicKey, "-configs", configReplicasKey, 1)
}

func (c *Config) statusTopic() kafkaclient.Topic {
	return c.topic(statusTopicKey, "-status", statusReplicasKey, c.own.Int(statusCountKey))
}

// slotsTopic is the empty topic through which the tasks of a source without consumer groups divide its partitions.
func (c *Config) slotsTopic() kafkaclient.Topic {
	return kafkaclient.Topic{Name: c.own.String(groupKey) + "-slots", Replicas: c.statusTopic().Replicas}
}

// stateTopics are those that no connector may touch, as they hold every connector's secrets.
func (c *Config) stateTopics() []string {
	return []string{c.configTopic().Name, c.statusTopic().Name, c.own.String(offsetTopicKey), c.slotsTopic().Name}
}
