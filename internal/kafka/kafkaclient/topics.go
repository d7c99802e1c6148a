package kafkaclient

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"vecsink/connector"
)

// Describe asks a broker about the topics, or about all if none is named. It creates none.
func (c *Client) Describe(ctx context.Context, topics ...string) (*sarama.MetadataResponse, error) {
	return Call(ctx, c, func() (*sarama.MetadataResponse, error) {
		request := sarama.NewMetadataRequest(c.Config().Version, topics)
		if broker := c.LeastLoadedBroker(); broker != nil {
			response, err := broker.GetMetadata(request)
			if err == nil {
				return response, nil
			}
			_ = broker.Close()
			if IsFatal(c.Explain(err)) { // a refresh would drop some causes, such as a mechanism that is not offered
				return nil, err
			}
		}
		// A refresh tries every broker, and forgets those that are gone.
		if err := c.RefreshMetadata(topics...); err != nil && !errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
			return nil, err
		}
		broker := c.LeastLoadedBroker()
		if broker == nil {
			return nil, sarama.ErrOutOfBrokers
		}
		return broker.GetMetadata(request)
	})
}

// Admin runs administrative calls on the client's connections.
func (c *Client) Admin(ctx context.Context, calls func(sarama.ClusterAdmin) error) error {
	return c.Do(ctx, func() error {
		if _, err := c.Controller(); err != nil {
			if err := c.RefreshMetadata(); err != nil {
				return err
			}
		}
		admin, err := sarama.NewClusterAdminFromClient(c.Client)
		if err != nil {
			return err
		}
		err = calls(admin)
		if errors.Is(err, sarama.ErrPolicyViolation) { // which for other calls is how Event Hubs throttles
			return connector.Fatal.Mark(err)
		}
		return err
	})
}

// A Topic is one that vecsink creates if it is missing.
type Topic struct {
	Name       string
	Partitions int // -1 for the brokers' default
	Replicas   int // -1 for the brokers' default; 0 for three, or as many as there are brokers
	Compacted  bool
	Permanent  bool // its records never expire
}

// EnsureTopic creates the topic unless it exists, and reports whether it did exist.
func (c *Client) EnsureTopic(ctx context.Context, topic Topic) (existed bool, err error) {
	cluster, err := c.Describe(ctx, topic.Name)
	if err != nil {
		return false, err
	}
	for _, t := range cluster.Topics {
		if t.Err != sarama.ErrUnknownTopicOrPartition {
			return true, c.Explain(about(topic.Name, Code(t.Err)))
		}
	}
	detail := &sarama.TopicDetail{NumPartitions: int32(topic.Partitions), ReplicationFactor: int16(topic.Replicas)}
	if topic.Replicas == 0 {
		detail.ReplicationFactor = int16(min(3, len(cluster.Brokers)))
	}
	if topic.Compacted {
		detail.ConfigEntries = map[string]*string{"cleanup.policy": new("compact")}
	} else if topic.Permanent {
		detail.ConfigEntries = map[string]*string{"cleanup.policy": new("delete"), "retention.ms": new("-1"), "retention.bytes": new("-1")}
	}
	return false, c.Admin(ctx, func(admin sarama.ClusterAdmin) error {
		if err := admin.CreateTopic(topic.Name, detail, false); err != nil && !errors.Is(err, sarama.ErrTopicAlreadyExists) {
			return fmt.Errorf("creating the topic %s with %d replicas: %w", topic.Name, detail.ReplicationFactor, err)
		}
		return about(topic.Name, c.RefreshMetadata(topic.Name))
	})
}

// CheckCompacted refuses a topic that would lose state to retention.
func (c *Client) CheckCompacted(ctx context.Context, name string) error {
	policy := "compact"
	// As in Connect, a worker that may not read the topic's settings goes on without.
	_ = c.Admin(ctx, func(admin sarama.ClusterAdmin) error {
		topic := &sarama.ConfigResource{Type: sarama.TopicResource, Name: name, ConfigNames: []string{"cleanup.policy"}}
		results, err := admin.DescribeConfigs([]*sarama.ConfigResource{topic}, sarama.DescribeConfigsOptions{})
		for _, result := range results {
			for _, entry := range result.Configs {
				if entry.Name == "cleanup.policy" {
					policy = entry.Value
				}
			}
		}
		return err
	})
	if ctx.Err() == nil && policy != "compact" {
		return connector.Fatal.Mark(fmt.Errorf("the topic %s has cleanup.policy=%s, which would delete its state in time; set it to compact", name, policy))
	}
	return nil
}

func about(topic string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("topic %s: %w", topic, err)
}
