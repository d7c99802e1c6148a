// Package kafkaclient makes sarama clients from Kafka's own config keys, and holds the
// calls that the worker, the Kafka source and the Kafka sink share.
package kafkaclient

import (
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

// BootstrapKey names the brokers.
const BootstrapKey = "bootstrap.servers"

const requestSizeKey = "max.request.size"

// Positive is the Check of a key that holds a size or a time.
var Positive = connector.Between(1, math.MaxInt32)

// Keys declares what every Kafka client takes.
var Keys = slices.Concat([]connector.Key{
	{Name: BootstrapKey, Type: connector.List, Default: "localhost:9092", Prominent: true, Address: true, Check: checkBrokers, Doc: "Brokers to start from, as `host:port`."},
	{Name: "client.id", Type: connector.String, Doc: "The name that brokers see."},
	{Name: "client.rack", Type: connector.String, Doc: "The rack to fetch from, where brokers allow a nearby replica."},
	{Name: "request.timeout.ms", Type: connector.Int, Default: "30000", Check: Positive, Doc: "Time for a broker to answer."},
	{
		Name: requestSizeKey, Type: connector.Int, Check: Positive,
		Doc: "Maximum bytes in a request to produce; a larger record is refused. Unset, requests keep to 1,000,000 and a larger record goes alone.",
	},
}, securityKeys)

// Settings are a client's keys, without any prefix.
type Settings map[string]string

// With returns the settings with those of values' keys that start with prefix laid over them.
func (s Settings) With(values map[string]string, prefix string) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	for key, value := range values {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			merged[name] = value
		}
	}
	return merged
}

// Only returns those of the settings that keys declares.
func (s Settings) Only(keys []connector.Key) Settings {
	kept := Settings{}
	for _, key := range keys {
		if value, ok := s[key.Name]; ok {
			kept[key.Name] = value
		}
	}
	return kept
}

// Options are checked settings, ready for Open.
type Options struct {
	brokers  []string
	config   connector.Config
	security security
	fence    *connector.Fence
}

// Behind returns options whose connections go through a task's fence.
func (o Options) Behind(fence *connector.Fence) Options {
	o.fence = fence
	return o
}

// ParseOptions reads Keys from p, which collects the faults. It does no I/O.
func ParseOptions(p *configparser.Parser) Options {
	config := p.Section("", Keys)
	security, err := parseSecurity(config)
	if !p.Failed(JAASKey) && !p.Failed(tokenURLKey) { // or they would be called missing too
		p.Fail(ProtocolKey, err)
	}
	options := Options{config: config, security: security}
	for _, broker := range config.List(BootstrapKey) {
		options.brokers = append(options.brokers, withoutScheme(broker))
	}
	return options
}

// Brokers returns the bootstrap addresses, for messages.
func (o Options) Brokers() string { return strings.Join(o.brokers, ",") }

// withoutScheme drops the "PLAINTEXT://" that Java clients let pass.
func withoutScheme(broker string) string {
	if _, address, ok := strings.Cut(broker, "://"); ok {
		return address
	}
	return broker
}

func checkBrokers(list string) error {
	for _, broker := range connector.SplitList(list) {
		if _, port, err := net.SplitHostPort(withoutScheme(broker)); err != nil || port == "" {
			return fmt.Errorf("%q is not of the form host:port", broker)
		}
	}
	return nil
}

func (o Options) saramaConfig(clientID string) (*sarama.Config, error) {
	c := sarama.NewConfig()
	c.ClientID = clientID
	if o.config.Has("client.id") {
		c.ClientID = o.config.String("client.id")
	}
	c.RackID = o.config.String("client.rack")
	c.Net.ReadTimeout = o.config.Duration("request.timeout.ms")
	c.Net.WriteTimeout = c.Net.ReadTimeout
	c.Admin.Timeout = c.Net.ReadTimeout / 2
	c.Metadata.Full = false
	c.Metadata.AllowAutoTopicCreation = false
	c.Metadata.Retry.Backoff = 100 * time.Millisecond
	c.Consumer.IsolationLevel = sarama.ReadCommitted
	c.Consumer.Retry.Backoff = 250 * time.Millisecond
	return c, o.security.apply(c)
}
