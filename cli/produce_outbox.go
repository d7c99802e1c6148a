package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/wake"
	"vecsink/record"
)

func openProducer(brokers string) (*kafkaclient.Client, error) {
	return openClient(map[string]string{kafkaclient.BootstrapKey: brokers})
}

func openClient(settings map[string]string) (*kafkaclient.Client, error) {
	p := configparser.New(settings)
	options := kafkaclient.ParseOptions(p)
	if err := p.Err(); err != nil {
		return nil, err
	}
	return kafkaclient.Open(options, "vecsink-produce", nil)
}

// An outbox sends messages in batches or, without a client, prints them.
type outbox struct {
	client  *kafkaclient.Client
	topic   string
	printTo io.Writer

	created    bool
	batch      []record.Message
	batchBytes int
	sent       int
	tombstones bool
	err        error // why the batch was not sent; nothing is sent after it
}

// prepare creates the topic if it is missing.
func (o *outbox) prepare(ctx context.Context) error {
	if o.client == nil {
		return nil
	}
	existed, err := o.client.EnsureTopic(ctx, kafkaclient.Topic{Name: o.topic, Partitions: -1, Replicas: -1})
	if err != nil && !kafkaclient.IsFatal(err) {
		return fmt.Errorf("%w; check --bootstrap-server and --command-config, or start a broker with `vecsink dev`", err)
	}
	o.created = !existed
	return err
}

func (o *outbox) adder(ctx context.Context) func(record.Message) error {
	const fullBatch, overhead = 2 << 20, 128
	return func(m record.Message) error {
		o.batch, o.tombstones = append(o.batch, m), m.Value == nil
		o.batchBytes += m.Size() + overhead
		if o.batchBytes < fullBatch {
			return nil
		}
		return o.flush(ctx)
	}
}

func (o *outbox) flush(ctx context.Context) error {
	if o.err != nil || len(o.batch) == 0 {
		return o.err
	}
	if o.client == nil {
		o.err = o.print()
	} else {
		o.err = o.send(ctx)
	}
	if o.err == nil {
		o.sent += len(o.batch)
		o.batch, o.batchBytes = o.batch[:0], 0
	}
	return o.err
}

// send waits out a new topic that has no leader yet, or a leader that moves.
func (o *outbox) send(ctx context.Context) error {
	for pause := 250 * time.Millisecond; ; pause *= 2 {
		err := o.client.Produce(ctx, o.topic, o.batch)
		if err == nil || kafkaclient.IsFatal(err) || pause > 4*time.Second || !wake.Sleep(ctx, pause) {
			return err
		}
	}
}

// print writes what kafka-console-consumer would.
func (o *outbox) print() error {
	w := bufio.NewWriter(o.printTo)
	for _, m := range o.batch {
		if m.Key != nil {
			fmt.Fprintf(w, "%s\t", m.Key)
		}
		if m.Value == nil {
			m.Value = []byte("null")
		}
		fmt.Fprintf(w, "%s\n", m.Value)
	}
	return w.Flush()
}

func (o *outbox) count() string {
	noun := "record"
	if o.tombstones {
		noun = "tombstone"
	}
	if o.sent != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", o.sent, noun)
}

func (o *outbox) destination() string {
	if o.created {
		return "the new topic " + o.topic
	}
	return "the topic " + o.topic
}

// afterFailure says how much of the input is in the topic.
func (o *outbox) afterFailure() string {
	switch {
	case o.err != nil:
		return fmt.Sprintf("Sent %s to %s before that; of the next %d, some may have arrived.", o.count(), o.destination(), len(o.batch))
	case o.sent > 0:
		return fmt.Sprintf("Sent %s to %s before that.", o.count(), o.destination())
	default:
		return "Nothing was sent."
	}
}
