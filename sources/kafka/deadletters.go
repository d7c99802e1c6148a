package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"vecsink/internal/kafka/kafkaclient"
	"vecsink/record"
)

// DeadLetters is a dead letter topic.
type DeadLetters struct {
	Client *kafkaclient.Client
	Admin  *kafkaclient.Client // creates the topic; nil leaves that to Client
	Topic  kafkaclient.Topic

	exists bool
}

// Open implements [source.DeadLetters]. It creates the topic if that is missing.
func (d *DeadLetters) Open(ctx context.Context) error {
	if d.exists {
		return nil
	}
	cluster, err := d.Client.Describe(ctx, d.Topic.Name)
	if err != nil {
		return err
	}
	client := d.Client
	if d.Admin != nil && len(cluster.Topics) == 1 && cluster.Topics[0].Err == sarama.ErrUnknownTopicOrPartition {
		client = d.Admin
	}
	_, err = client.EnsureTopic(ctx, d.Topic)
	d.exists = err == nil
	return err
}

// Send implements [source.DeadLetters]. Calls must not overlap.
func (d *DeadLetters) Send(ctx context.Context, letters []record.Message) error {
	if err := d.Open(ctx); err != nil {
		return err
	}
	err := d.Client.Produce(ctx, d.Topic.Name, letters)
	d.exists = err == nil // it may have been deleted
	if errors.Is(err, sarama.ErrMessageSizeTooLarge) {
		return fmt.Errorf("%w; raise the topic's max.message.bytes and restart the task", err)
	}
	return err
}
