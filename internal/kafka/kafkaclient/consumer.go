package kafkaclient

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

const (
	groupKey          = "group.id"
	offsetResetKey    = "auto.offset.reset"
	isolationKey      = "isolation.level"
	sessionKey        = "session.timeout.ms"
	heartbeatKey      = "heartbeat.interval.ms"
	pollIntervalKey   = "max.poll.interval.ms"
	pollRecordsKey    = "max.poll.records"
	fetchMinKey       = "fetch.min.bytes"
	fetchMaxKey       = "fetch.max.bytes"
	partitionFetchKey = "max.partition.fetch.bytes"
	fetchWaitKey      = "fetch.max.wait.ms"
	metadataAgeKey    = "metadata.max.age.ms"
	assignorsKey      = "partition.assignment.strategy"
)

// ConsumerKeys declares what a task's consumer takes, besides every client's keys.
var ConsumerKeys = []connector.Key{
	{Name: groupKey, Type: connector.String, Doc: "The consumer group, in place of `connect-<name>`."},
	{Name: offsetResetKey, Type: connector.String, Default: "earliest", Choices: []string{"earliest", "latest"}, Doc: "Where to start in a partition that has no valid offset."},
	{Name: isolationKey, Type: connector.String, Default: "read_committed", Choices: []string{"read_committed", "read_uncommitted"}, Doc: "Whether records of open and aborted transactions are left out."},
	{Name: sessionKey, Type: connector.Int, Default: "10000", Check: connector.Between(10, math.MaxInt32), Doc: "How long a dead task keeps its partitions."},
	{Name: heartbeatKey, Type: connector.Int, Default: "1000", Check: Positive, Doc: "Time between heartbeats; at most a third of the session is used."},
	{Name: pollIntervalKey, Type: connector.Int, Check: Positive, Doc: "Time that the group gives a task to hand over its partitions. Unset: 10 s more than `await.termination.ms`. A slow store never takes a task out of its group."},
	{Name: pollRecordsKey, Type: connector.Int, Default: "2000", Check: Positive, Doc: "Maximum number of records that are converted before they are handed to the batches."},
	{Name: fetchMinKey, Type: connector.Int, Default: "1", Check: Positive, Doc: "Bytes that a broker waits for before it answers a fetch."},
	{Name: fetchMaxKey, Type: connector.Int, Default: "2097152", Check: connector.Between(1, 1<<26), Doc: "Maximum bytes in one fetch from one broker. Twice that is decompressed at a time. A larger record still arrives."},
	{Name: partitionFetchKey, Type: connector.Int, Default: "2097152", Check: Positive, Doc: "Maximum bytes of one partition in a fetch."},
	{Name: fetchWaitKey, Type: connector.Int, Default: "500", Check: Positive, Doc: "How long a broker holds a fetch that has too few bytes."},
	{Name: metadataAgeKey, Type: connector.Int, Default: "5000", Check: Positive, Doc: "Time between checks for new topics and partitions."},
	{Name: assignorsKey, Type: connector.List, Default: "RoundRobinAssignor,RangeAssignor", Check: checkAssignors, Doc: "How partitions are divided among tasks: `RoundRobinAssignor`, `RangeAssignor` or `StickyAssignor`, which also serves for `CooperativeStickyAssignor`."},
}

// assignors are all eager: a task finishes its writes before any partition moves.
var assignors = map[string]func() sarama.BalanceStrategy{
	"RoundRobinAssignor":        sarama.NewBalanceStrategyRoundRobin,
	"RangeAssignor":             sarama.NewBalanceStrategyRange,
	"StickyAssignor":            sarama.NewBalanceStrategySticky,
	"CooperativeStickyAssignor": sarama.NewBalanceStrategySticky,
}

func strategies(list string) ([]sarama.BalanceStrategy, error) {
	var chosen []sarama.BalanceStrategy
	seen := map[string]bool{}
	for _, class := range connector.SplitList(list) {
		newStrategy, known := assignors[configparser.SimpleName(class)]
		if !known {
			return nil, fmt.Errorf("%q is not one of: RoundRobinAssignor, RangeAssignor, StickyAssignor", class)
		}
		if strategy := newStrategy(); !seen[strategy.Name()] {
			seen[strategy.Name()] = true
			chosen = append(chosen, strategy)
		}
	}
	return chosen, nil
}

func checkAssignors(list string) error {
	_, err := strategies(list)
	return err
}

// ConsumerOptions are a consumer's checked settings.
type ConsumerOptions struct {
	Options
	// FromStart says that a partition without a valid offset is read from its start, not its end.
	FromStart bool
	// ReadsAborted says that the consumer gets the records of open and aborted transactions.
	ReadsAborted   bool
	SessionTimeout time.Duration
	MetadataMaxAge time.Duration
	MaxPollRecords int

	consumer connector.Config
}

// ParseConsumerOptions reads a consumer's keys from p, which collects the faults.
func ParseConsumerOptions(p *configparser.Parser) ConsumerOptions {
	options := ParseOptions(p)
	config := p.Section("", ConsumerKeys)
	return ConsumerOptions{
		Options:        options,
		FromStart:      config.String(offsetResetKey) == "earliest",
		ReadsAborted:   config.String(isolationKey) == "read_uncommitted",
		SessionTimeout: config.Duration(sessionKey),
		MetadataMaxAge: config.Duration(metadataAgeKey),
		MaxPollRecords: config.Int(pollRecordsKey),
		consumer:       config,
	}
}

// Group returns the consumer group of the connector with that name.
func (o ConsumerOptions) Group(connectorName string) string {
	if o.consumer.Has(groupKey) {
		return o.consumer.String(groupKey)
	}
	return "connect-" + connectorName
}

// Reader returns a client that joins no group, and sees the same records as the consumer.
func (o ConsumerOptions) Reader(clientID string) *Lazy {
	return Lazily(func() (*Client, error) { return Open(o.Options, clientID, o.setIsolation) })
}

func (o ConsumerOptions) setIsolation(c *sarama.Config) {
	if o.ReadsAborted {
		c.Consumer.IsolationLevel = sarama.ReadUncommitted
	}
}

// Tune sets up a client for the consumer group. grace is the longest that a task takes to give up its partitions.
func (o ConsumerOptions) Tune(c *sarama.Config, commitInterval, grace time.Duration) {
	const margin = 10 * time.Second
	consumer, group := &c.Consumer, &c.Consumer.Group
	consumer.Return.Errors = true
	consumer.Offsets.AutoCommit.Interval = commitInterval
	if o.FromStart {
		consumer.Offsets.Initial = sarama.OffsetOldest
	}
	o.setIsolation(c)
	consumer.Fetch.Min = int32(o.consumer.Int(fetchMinKey))
	consumer.Fetch.MaxBytes = int32(o.consumer.Int(fetchMaxKey))
	consumer.Fetch.Default = int32(o.consumer.Int(partitionFetchKey))
	consumer.MaxWaitTime = o.consumer.Duration(fetchWaitKey)

	// With this, a full task holds one fetch for each broker. Otherwise sarama would
	// set a blocked partition aside and fetch on for the others, holding one for each partition.
	consumer.MaxProcessingTime = math.MaxInt32 * time.Second
	c.ChannelBufferSize = 64

	group.Session.Timeout = o.SessionTimeout
	group.Heartbeat.Interval = min(o.consumer.Duration(heartbeatKey), group.Session.Timeout/3)
	group.Rebalance.Timeout = cmp.Or(o.consumer.Duration(pollIntervalKey), grace+margin)
	group.Rebalance.Retry.Backoff = 200 * time.Millisecond
	if chosen, _ := strategies(o.consumer.String(assignorsKey)); chosen != nil {
		group.Rebalance.GroupStrategies = chosen
	}
	// A join may wait for a dead member's session to end, or for a live one to hand over.
	c.Net.ReadTimeout = max(c.Net.ReadTimeout, group.Session.Timeout+margin, grace+2*margin, 2*consumer.MaxWaitTime)
}
