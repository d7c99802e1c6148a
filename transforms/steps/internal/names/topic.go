package names

import (
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/kafka/topiclog"
	"vecsink/record"
)

// FollowTopic returns the list in a compacted topic, once it has been read to its end. A
// record that is no entry counts as a tombstone, which is how it will look to every reader
// after compaction, and goes to warn.
func FollowTopic(ctx context.Context, kafka kafkaclient.Options, topic string, rules Rules, warn func(error)) (*List, error) {
	list := &List{matcher: NewMatcher(rules)}
	p := parser{Rules: rules}
	byKey := map[string]*Entry{}
	var good int
	var firstFault error
	log := &topiclog.Log{Kafka: kafka, Topic: kafkaclient.Topic{Name: topic, Compacted: true}, MustExist: true}
	log.Apply = func(m record.Message) {
		list.mu.Lock()
		defer list.mu.Unlock()
		if old := byKey[string(m.Key)]; old != nil {
			list.matcher.Remove(old)
			delete(byKey, string(m.Key))
		}
		if m.Value == nil {
			return
		}
		e, err := p.parse(m.Key, m.Value)
		if err != nil {
			err = fmt.Errorf("topic %s, partition %d, offset %d is no entry: %w", topic, m.Partition, m.Offset, err)
			warn(err)
			if firstFault == nil {
				firstFault = err
			}
			return
		}
		good++
		byKey[string(m.Key)] = e
		list.matcher.Add(e)
	}
	if err := log.Open(ctx); errors.Is(err, topiclog.ErrMissing) {
		return nil, fmt.Errorf("%w; create it with cleanup.policy=compact", err)
	} else if err != nil {
		return nil, err
	}
	list.stop = log.Close
	list.mu.RLock()
	unreadable, cause := good == 0 && firstFault != nil, firstFault
	list.mu.RUnlock()
	if unreadable { // it is the wrong topic, or not JSON
		list.Close()
		return nil, connector.Fatal.Mark(cause)
	}
	return list, nil
}
