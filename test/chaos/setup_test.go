//go:build full

package chaos

import (
	"fmt"
	"time"
)

// A timing is how fast a cluster notices trouble.
type timing struct {
	session, window   time.Duration
	worker, connector map[string]string
}

var (
	// hurried makes a run short.
	hurried = timing{
		session: 3 * time.Second, window: 8 * time.Second,
		worker: map[string]string{
			"session.timeout.ms": "3000", "consumer.session.timeout.ms": "3000", "rebalance.timeout.ms": "5000", "consumer.max.poll.interval.ms": "5000",
			"offset.flush.interval.ms": "200", "consumer.metadata.max.age.ms": "1000",
		},
		connector: map[string]string{"late.write.window.ms": "8000", "write.timeout.ms": "3000", "await.termination.ms": "1000", "errors.retry.delay.max.ms": "500"},
	}
	defaults = timing{session: 10 * time.Second, window: 20 * time.Second}
)

// A setup is what a run is made with.
type setup struct {
	timing
	seed      uint64
	kind      *storeKind
	realKafka bool
}

// setupOf returns the setup of a seed. The periods of its choices (2, 3, 5, 7 and 9) make every combination
// come up. Servers on a JVM get the fewest seeds. Seeds 1 to 4 have each store once, and the last has Apache Kafka.
func setupOf(seed uint64) setup {
	kinds := [...]*storeKind{weaviate, weaviate, pgvector, openSearch, kafkaSink, weaviate, pgvector}
	s := setup{timing: hurried, seed: seed, kind: kinds[seed%uint64(len(kinds))]}
	s.realKafka = seed%9 == 4 || s.kind == kafkaSink && seed%3 == 1
	return s
}

// chunked reports whether the connector embeds the records' text. If not, the records bring their own vectors.
func (s setup) chunked() bool { return s.seed%2 == 0 }

// overREST reports whether a Weaviate is written without gRPC.
func (s setup) overREST() bool { return s.seed%5 == 0 }

// jvm returns the name of the costliest server that it runs on a JVM, or "" if there is none.
func (s setup) jvm() string {
	switch {
	case s.kind.onJVM:
		return s.kind.name
	case s.realKafka:
		return s.brokerName()
	default:
		return ""
	}
}

func (s setup) brokerName() string {
	if s.realKafka {
		return "Apache Kafka"
	}
	return "the embedded broker"
}

func (s setup) String() string {
	return fmt.Sprintf("seed %d, %s sink on %s", s.seed, s.kind.name, s.brokerName())
}
