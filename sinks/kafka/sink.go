package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/wake"
)

type sink struct {
	settings
	options kafkaclient.Options

	mu      sync.Mutex
	idle    []idleClient // the longest idle first
	closed  bool
	topics  map[string]topicState
	indexes map[string]*index
}

type idleClient struct {
	*kafkaclient.Client
	since time.Time
}

// idleTimeout is shorter than the time for which brokers and load balancers keep a silent connection open.
const idleTimeout = 3 * time.Minute

func newSink(config connector.Config) (connector.Sink, error) {
	s, err := readSettings(config)
	if err != nil {
		return nil, err
	}
	return &sink{settings: s, topics: map[string]topicState{}, indexes: map[string]*index{}}, nil
}

func (s *sink) Open(ctx context.Context) (err error) {
	s.options, err = kafkaclient.OptionsOf(s.host)
	if err != nil {
		return err
	}
	return s.withClient(func(client *kafkaclient.Client) error {
		_, err := client.Describe(ctx)
		return err
	})
}

func (s *sink) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, client := range s.idle {
		client.Close()
	}
	s.idle, s.closed = nil, true
	return nil
}

// withClient calls use with a client that nobody else is using, because a broker serves one request at a time
// on each connection. After an error the client is closed. So an abandoned request cannot be sent after its
// retry, and the next client looks the leaders up again.
func (s *sink) withClient(use func(*kafkaclient.Client) error) error {
	client, err := s.takeClient()
	if err != nil {
		return err
	}
	err = use(client)
	s.mu.Lock()
	keep := err == nil && !s.closed
	if keep {
		s.idle = append(s.idle, idleClient{client, time.Now()})
	}
	s.mu.Unlock()
	if !keep {
		client.Close()
	}
	return err
}

func (s *sink) takeClient() (*kafkaclient.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 && time.Since(s.idle[0].since) > idleTimeout {
		s.idle[0].Close()
		s.idle = s.idle[1:]
	}
	if last := len(s.idle) - 1; last >= 0 {
		client := s.idle[last].Client
		s.idle = s.idle[:last]
		return client, nil
	}
	return kafkaclient.Open(s.options.Behind(&s.host.Fence), "connector-producer-"+s.host.Connector, nil)
}

// A topicState is what the sink knows of a topic.
type topicState int

const (
	unchecked topicState = iota
	ready                // it exists, or a dry run would have created it
	written
)

func (s *sink) stateOf(topic string) topicState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.topics[topic]
}

func (s *sink) advance(topic string, state topicState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.topics[topic] = max(s.topics[topic], state)
}

func (s *sink) isReady(topic string) bool { return s.stateOf(topic) != unchecked }

// checkTarget refuses a document whose topic must not be written. An invalid topic name is a bad record, and
// every other cause is fatal.
func (s *sink) checkTarget(doc *connector.Document) error {
	if doc.Tenant != "" {
		return connector.Fatal.Mark(s.CheckTenants())
	}
	if s.isReady(doc.Collection) {
		return nil
	}
	err := s.CheckCollection(doc.Collection)
	return connector.ClassOf(err, connector.Fatal).Mark(err)
}

// ensure creates the topic if it is missing. The topic must have passed checkTarget.
func (s *sink) ensure(ctx context.Context, topic string) error {
	if s.isReady(topic) {
		return nil
	}
	missing, err := s.isMissing(ctx, topic)
	if missing && !s.autoCreate {
		return connector.Fatal.Mark(fmt.Errorf("the topic %s does not exist; create it, or set %s=true", topic, connector.AutoCreate.Name))
	}
	if missing && !s.host.DryRun {
		wanted := s.newTopic
		wanted.Name = topic
		err = s.withClient(func(client *kafkaclient.Client) error {
			if _, err := client.EnsureTopic(ctx, wanted); err != nil {
				return err
			}
			return awaitLeaders(ctx, client, topic)
		})
	}
	if err == nil {
		s.advance(topic, ready)
	}
	return err
}

// awaitLeaders waits out the moment in which brokers list a new topic, but do not serve it yet.
func awaitLeaders(ctx context.Context, client *kafkaclient.Client, topic string) error {
	for {
		err := client.Do(ctx, func() error {
			partitions, err := client.Partitions(topic)
			for i := 0; err == nil && i < len(partitions); i++ {
				_, err = client.GetOffset(topic, partitions[i], sarama.OffsetNewest)
			}
			return err
		})
		if _, answered := errors.AsType[sarama.KError](err); !answered || kafkaclient.IsFatal(err) || !wake.Sleep(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

func (s *sink) isMissing(ctx context.Context, topic string) (missing bool, err error) {
	err = s.withClient(func(client *kafkaclient.Client) error {
		partitions, err := countPartitions(ctx, client, topic)
		missing = err == nil && partitions == 0
		return err
	})
	return missing, err
}

// countPartitions asks the cluster, and returns 0 for a missing topic.
func countPartitions(ctx context.Context, client *kafkaclient.Client, topic string) (int, error) {
	cluster, err := client.Describe(ctx, topic)
	if err != nil || len(cluster.Topics) == 0 || cluster.Topics[0].Err == sarama.ErrUnknownTopicOrPartition {
		return 0, err
	}
	if err := kafkaclient.Code(cluster.Topics[0].Err); err != nil {
		return 0, client.Explain(fmt.Errorf("topic %s: %w", topic, err))
	}
	return len(cluster.Topics[0].Partitions), nil
}
