package worker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline"
	"vecsink/internal/source"
)

// A clientKind is the prefix of one kind of client's keys in the worker's config.
type clientKind string

const (
	consumerKind clientKind = "consumer."
	producerKind clientKind = "producer."
	adminKind    clientKind = "admin."
)

var clientKinds = []clientKind{consumerKind, producerKind, adminKind}

// override is the prefix in a connector's config.
func (k clientKind) override() string { return string(k) + "override." }

func isOverride(key string) (clientKey string, ok bool) {
	for _, kind := range clientKinds {
		clientKey, ok = strings.CutPrefix(key, kind.override())
		if ok {
			return clientKey, true
		}
	}
	return "", false
}

// policyName takes Java's class names too.
func policyName(value string) string {
	return strings.TrimSuffix(strings.ToLower(configparser.SimpleName(value)), "connectorclientconfigoverridepolicy")
}

func checkPolicy(value string) error {
	if !slices.Contains([]string{"all", "none", "principal", "allowlist"}, policyName(value)) {
		return fmt.Errorf("%q is not one of: All, None, Principal, Allowlist", value)
	}
	return nil
}

func (c *Config) mayOverride(clientKey string) bool {
	switch policyName(c.own.String(policyKey)) {
	case "all":
		return true
	case "principal":
		return slices.Contains([]string{kafkaclient.ProtocolKey, kafkaclient.MechanismKey, kafkaclient.JAASKey}, clientKey)
	case "allowlist":
		return slices.Contains(c.own.List(allowlistKey), clientKey)
	default:
		return false
	}
}

// clients are a connector's Kafka settings.
type clients struct {
	consumer kafkaclient.ConsumerOptions
	producer kafkaclient.Options
	// plugins are the settings of the clients that plugins open.
	plugins kafkaclient.Settings
	// groupAdmin reads and alters the offsets, and topicAdmin creates the dead letter topic.
	groupAdmin, topicAdmin kafkaclient.Options
	// diverted says that some client's login goes where the connector says, not where the worker does.
	diverted bool
}

// compileClients reads a connector's overrides from p, which collects the faults.
func (c *Config) compileClients(p *configparser.Parser, config map[string]string) clients {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if clientKey, ok := isOverride(key); ok && !c.mayOverride(clientKey) {
			p.Fail(key, fmt.Errorf("the worker's %s does not allow a connector to set %s", policyKey, clientKey))
		}
	}
	p.Section(consumerKind.override(), kafkaclient.ConsumerKeys)
	cloud := parseCloudLogin(p)
	var compiled clients
	all := map[clientKind]client{}
	for _, kind := range clientKinds {
		p.Section(kind.override(), kafkaclient.Keys)
		all[kind] = c.client(kind, config, cloud)
		compiled.diverted = compiled.diverted || all[kind].diversion != ""
	}
	// The admin client stays out of a cluster that only the consumer or producer was pointed at.
	adminFor := func(user client) client {
		admin := all[adminKind]
		if admin.diversion == kafkaclient.BootstrapKey || admin.settings.SameBrokers(user.settings) {
			return admin
		}
		return user
	}
	compiled.consumer = parseClient(c, p, all[consumerKind], kafkaclient.ParseConsumerOptions)
	compiled.plugins = all[producerKind].settings
	compiled.groupAdmin = parseClient(c, p, adminFor(all[consumerKind]), kafkaclient.ParseOptions)
	if all[producerKind].usesCloudLogin && !c.mayOverride(kafkaclient.JAASKey) {
		compiled.plugins = compiled.plugins.WithoutLogin()
	}
	if strings.TrimSpace(config[pipeline.DeadLetterTopicKey]) != "" {
		compiled.producer = parseClient(c, p, all[producerKind], kafkaclient.ParseOptions)
		compiled.topicAdmin = parseClient(c, p, adminFor(all[producerKind]), kafkaclient.ParseOptions)
	}
	return compiled
}

// parseClient notes the client's faults in p, under the keys with which a connector could fix them.
func parseClient[T any](c *Config, p *configparser.Parser, from client, parse func(*configparser.Parser) T) T {
	own := configparser.New(from.settings)
	options := parse(own)
	for _, fault := range own.Faults {
		key, message := from.kind.override()+fault.Key, fault.Message
		if p.Failed(key) {
			continue
		}
		if fault.Key == kafkaclient.JAASKey && from.settings[fault.Key] == "" && from.diversion != "" {
			message += "; the worker's own is not used, because the connector changes " + from.diversion
		}
		p.Fail(key, connector.Faultf(key, "%s", message))
	}
	if from.usesCloudLogin && !c.mayOverride(kafkaclient.JAASKey) {
		p.Fail(cloudKeyKey, fmt.Errorf("the worker's %s does not allow a connector its own login", policyKey))
	}
	return options
}

// sourceConnector returns what a source is told of a connector.
func (c *Config) sourceConnector(plan *pipeline.Plan, clients clients) source.Connector {
	return source.Connector{
		Name:           plan.Name,
		Subscription:   source.Subscription{Topics: plan.Subscribed(), Pattern: plan.TopicPattern, Hidden: c.stateTopics()},
		CommitInterval: c.own.Duration(flushIntervalKey),
		Grace:          plan.Delivery.Grace,
		LateWindow:     plan.Delivery.LateWindow,
		Kafka:          clients.consumer,
		KafkaAdmin:     clients.groupAdmin,
		SlotsTopic:     c.slotsTopic(),
	}
}
