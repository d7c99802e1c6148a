package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
)

// DataKey is the worker's key for running without Kafka.
var DataKey = connector.Key{
	Name: "embedded.broker.dir", Type: connector.String,
	Doc: "In place of `bootstrap.servers`, for a single worker whose connectors read Fluvio: a folder in which a broker within the worker keeps its state and dead letters.",
}

// KeepState starts the embedded broker if a worker's keys ask for it, and points them at it.
func KeepState(workerKeys map[string]string) (closeBroker func(), err error) {
	dir := strings.TrimSpace(workerKeys[DataKey.Name])
	delete(workerKeys, DataKey.Name)
	if dir == "" {
		return func() {}, nil
	}
	for _, key := range []string{kafkaclient.BootstrapKey, kafkaclient.ProtocolKey} {
		if workerKeys[key] != "" {
			return nil, fmt.Errorf("set %s or %s, not both", DataKey.Name, key)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%s: %w", DataKey.Name, err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); !locked {
		return nil, errors.Join(fmt.Errorf("another worker uses %s; give each its own %s, or let them share a Kafka cluster", dir, DataKey.Name), err)
	}
	broker, password, err := startPrivateBroker(filepath.Join(dir, "broker"))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", DataKey.Name, err), lock.Close())
	}
	workerKeys[kafkaclient.BootstrapKey], workerKeys[kafkaclient.ProtocolKey] = broker.Addr, "SASL_PLAINTEXT"
	workerKeys[kafkaclient.MechanismKey] = "PLAIN"
	workerKeys[kafkaclient.JAASKey] = fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required username=%q password=%q;", brokerUser, password)
	return func() {
		broker.Close()
		_ = lock.Close()
	}, nil
}

const brokerUser = "vecsink"

// startPrivateBroker keeps the machine's other users from the folder and the port, as configs hold secrets.
func startPrivateBroker(dir string) (_ *Broker, password string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, "", err
	}
	// The broker would load the last run's password over this one's.
	if err := os.Remove(filepath.Join(dir, "sasl.json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	password = rand.Text()
	broker, err := StartBroker(0, kfake.DataDir(dir), kfake.SyncWrites(), kfake.EnableSASL(), kfake.Superuser("PLAIN", brokerUser, password),
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "60000"}))
	return broker, password, err
}
