//go:build full

package testenv

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

//go:embed debezium.pom.xml
var debeziumPom []byte

// A Debezium is Debezium's PostgreSQL connector, in a standalone worker of Kafka Connect.
type Debezium struct {
	*Process
	t      testing.TB
	db     *Database
	kafka  *Kafka
	prefix string
	marks  int
}

// markTable takes the rows by which Flush tells how far Debezium has come.
const markTable = "debezium_marks"

// StartDebezium streams the database's tables, each into the topic <prefix>.public.<table>, and returns once
// its snapshot is in Kafka. Keys and values are JSON with schemas, and all else is at Debezium's defaults,
// unless settings, which are the connector's, say otherwise. A table's topic must exist before its first event.
func StartDebezium(t testing.TB, db *Database, kafka *Kafka, prefix string, settings map[string]string) *Debezium {
	t.Helper()
	d := &Debezium{t: t, db: db, kafka: kafka, prefix: prefix}
	db.Query(t, "CREATE TABLE IF NOT EXISTS "+markTable+" (name text PRIMARY KEY)")
	kafka.CreateTopic(t, d.Topic(markTable), 1)

	address, err := url.Parse(db.URL)
	require.NoError(t, err)
	password, _ := address.User.Password()
	database := strings.TrimPrefix(address.Path, "/")
	slot := database + "_" + strings.ToLower(prefix)
	config := map[string]string{
		"name": prefix, "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
		"database.hostname": address.Hostname(), "database.port": address.Port(), "database.dbname": database,
		"database.user": address.User.Username(), "database.password": password,
		"topic.prefix": prefix, "plugin.name": "pgoutput", "slot.name": slot, "poll.interval.ms": "20",
	}
	maps.Copy(config, settings)
	worker := PropertiesFile(t, map[string]string{
		"bootstrap.servers": kafka.Addr, "listeners": "http://127.0.0.1:0", "plugin.discovery": "service_load",
		// With room for one batch only, records reach the broker in the order in which they are sent, whatever their topics. Flush relies on that.
		"producer.batch.size": "1000000", "producer.buffer.memory": "1048576",
		"offset.storage.file.filename": filepath.Join(t.TempDir(), "offsets"),
		"key.converter":                "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":              "org.apache.kafka.connect.json.JsonConverter",
	})

	// A database cannot be dropped while its slot is in use. This runs after the process is killed.
	t.Cleanup(func() {
		Eventually(t, Timeout, func() error {
			_, err := db.TryQuery("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '" + slot + "'")
			return err
		})
	})
	classpath := KafkaClasspath(t) + string(os.PathListSeparator) + Classpath(t, "debezium-jars", debeziumPom)
	d.Process = Run(t, connectCommand(classpath, nil, "ConnectStandalone", worker, PropertiesFile(t, config)))
	d.Flush()
	d.Flush() // the first mark may be part of the snapshot, ahead of other tables
	return d
}

// Topic returns the topic of a table in the schema "public".
func (d *Debezium) Topic(table string) string { return d.prefix + ".public." + table }

// Flush returns once Debezium has sent every change that was committed before the call.
func (d *Debezium) Flush() {
	d.t.Helper()
	d.marks++
	mark := fmt.Sprintf("%s-mark-%d.", d.prefix, d.marks)
	d.db.Query(d.t, "INSERT INTO "+markTable+" VALUES ('"+mark+"')")
	const longEnoughToStart = 5 * time.Minute
	Eventually(d.t, longEnoughToStart, func() error {
		select {
		case <-d.Done():
			d.t.Fatal("Debezium has exited")
		default:
		}
		if strings.Contains(d.Log(), "Task is being killed") {
			d.t.Fatal("Debezium's task has failed")
		}
		for _, m := range d.kafka.ReadAll(d.t, d.Topic(markTable)) {
			if strings.Contains(string(m.Value), mark) {
				return nil
			}
		}
		return errors.New("Debezium has not sent " + mark)
	})
}
