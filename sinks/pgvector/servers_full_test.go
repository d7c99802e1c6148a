//go:build full

package pgvector_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"runtime"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/internal/sessiontest"
	"vecsink/sinks/pgvector"
	"vecsink/test/testenv"
)

// withParameter returns the database's URL with a query parameter.
func withParameter(t *testing.T, db *testenv.Database, name, value string) string {
	address, err := url.Parse(db.URL)
	require.NoError(t, err)
	query := address.Query()
	query.Set(name, value)
	address.RawQuery = query.Encode()
	return address.String()
}

// sessions counts the sinks' connections to the database that meet a condition.
func sessions(t *testing.T, db *testenv.Database, condition string) int {
	return len(db.Query(t, "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'vecsink%' AND "+condition))
}

func awaitSessions(t *testing.T, db *testenv.Database, condition string, enough func(int) bool) {
	t.Helper()
	testenv.Eventually(t, sessiontest.Timeout, func() error {
		if n := sessions(t, db, condition); !enough(n) {
			return fmt.Errorf("there are %d sessions", n)
		}
		return nil
	})
}

func lock(t *testing.T, db *testenv.Database, table string) (unlock func()) {
	holder, err := pgx.Connect(t.Context(), db.URL)
	require.NoError(t, err)
	_, err = holder.Exec(t.Context(), "BEGIN; LOCK "+table)
	require.NoError(t, err)
	return func() { _ = holder.Close(context.WithoutCancel(t.Context())) }
}

func storeAll(connectors []*sessiontest.Connector) *errgroup.Group {
	writes := new(errgroup.Group)
	for i, c := range connectors {
		writes.Go(func() error {
			bad, err := c.Try(kv(fmt.Sprint(i), `{"n": 1}`))
			return errors.Join(err, bad[0])
		})
	}
	return writes
}

func TestFullConnectorsShareFewConnectionsAndLetThemGo(t *testing.T) {
	db := testenv.Postgres(t)
	open(t, db).Store(kv("0", `{"n": 0}`))
	var connectors []*sessiontest.Connector
	for i := range 30 { // of which half have a login of their own
		name := fmt.Sprint("vecsink", i%2*i)
		connectors = append(connectors, open(t, db, keys{"name": fmt.Sprint("c", i), "connection.url": withParameter(t, db, "application_name", name)}))
	}
	unlock := lock(t, db, "input")
	defer unlock()
	writes := storeAll(connectors)
	awaitSessions(t, db, "wait_event_type = 'Lock'", func(n int) bool { return n >= 20 })
	awaitSessions(t, db, "true", func(n int) bool { return n == 20 })
	unlock()
	require.NoError(t, writes.Wait())
	require.Equal(t, rows{{"30"}}, db.Query(t, "SELECT sum(n) FROM input"))
	awaitSessions(t, db, "true", func(n int) bool { return n == 0 })
}

func TestFullALockedTableLeavesConnectionsForOtherConnectors(t *testing.T) {
	db := testenv.Postgres(t)
	few := keys{"connection.max.count": "4"}
	open(t, db).Store(kv("0", `{"n": 0}`))
	var tasks []*sessiontest.Connector
	for range 6 {
		tasks = append(tasks, open(t, db, few))
	}
	unlock := lock(t, db, "input")
	defer unlock()
	writes := storeAll(tasks)
	awaitSessions(t, db, "wait_event_type = 'Lock'", func(n int) bool { return n >= 3 })
	open(t, db, few, keys{"name": "other", "collection.mapping": "other"}).Store(kv("a", `{}`))
	unlock()
	require.NoError(t, writes.Wait())
}

func TestFullConnectionsToADemotedPrimaryAreReplaced(t *testing.T) {
	db := testenv.Postgres(t)
	open(t, db).Store(kv("a", `{"n": 1}`))
	// Sessions keep the setting that they started with, as they keep their server.
	setReadOnly := func(state string) {
		db.Query(t, "BEGIN READ WRITE; DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET default_transaction_read_only = "+state+"', current_database()); END $$; COMMIT")
	}
	setReadOnly("on")
	c := open(t, db, keys{"connection.url": withParameter(t, db, "application_name", "vecsink demoted")})
	setReadOnly("off")
	require.ErrorContains(t, c.Fail(connector.Transient, kv("a", `{"n": 2}`)), "25006")
	c.Store(kv("a", `{"n": 2}`))
}

func TestFullAnOldServerIsNamed(t *testing.T) {
	db := testenv.Postgres(t)
	db.Query(t, `CREATE SCHEMA old; CREATE FUNCTION old.current_setting(text) RETURNS text LANGUAGE sql AS $$ SELECT '110022' $$`)
	sink, err := connector.New(pgvector.Sink, keys{"connection.url": withParameter(t, db, "options", "-c search_path=old,pg_catalog")})
	require.NoError(t, err)
	defer sink.Close()
	err = sink.Open(t.Context())
	require.ErrorContains(t, err, "needs PostgreSQL 12 or later, and the server is 11")
	require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))

	db.Query(t, "CREATE EXTENSION vector; ALTER EXTENSION vector DROP ACCESS METHOD hnsw; UPDATE pg_am SET amname = 'absent' WHERE amname = 'hnsw'")
	require.ErrorContains(t, open(t, db).Fail(connector.Fatal, kv("a", `{"vector": [1]}`)), "needs pgvector 0.5 or later")
}

func TestFullADeleteThatDoesNothingIsNoticed(t *testing.T) {
	role := fmt.Sprintf("vecsink_test_%x", rand.Uint64())
	admin := testenv.Postgres(t)
	admin.Query(t, "CREATE ROLE "+role)
	t.Cleanup(func() { admin.Query(t, "DROP ROLE "+role) })
	const (
		secured = "ALTER TABLE input ENABLE ROW LEVEL SECURITY; "
		writes  = secured + "CREATE POLICY r ON input FOR SELECT USING (true); CREATE POLICY a ON input FOR INSERT WITH CHECK (true); CREATE POLICY w ON input FOR UPDATE USING (true); "
		trigger = "CREATE TRIGGER t BEFORE DELETE ON input FOR EACH ROW EXECUTE FUNCTION instead()"
	)
	instead := func(action string) string {
		return "CREATE FUNCTION instead() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + action + " RETURN NULL; END $$; " + trigger
	}
	db := testenv.Postgres(t)
	for setup, want := range map[string]connector.Class{
		secured: connector.Fatal,
		writes:  connector.Fatal,
		writes + "CREATE POLICY d ON input FOR DELETE USING (n > 5)":                connector.Fatal,
		secured + "CREATE POLICY d ON input FOR DELETE USING (true)":                connector.Fatal,
		writes + "CREATE POLICY d ON input FOR DELETE TO " + role + " USING (true)": 0,
		secured + "CREATE POLICY everything ON input USING (true)":                  0,
		instead(""): connector.BadRecord,
		instead("UPDATE input SET n = 0 WHERE id = OLD.id;"): 0,
	} {
		db.Query(t, "DROP TABLE IF EXISTS input; DROP FUNCTION IF EXISTS instead; CREATE TABLE input (id text PRIMARY KEY, n int); "+
			"INSERT INTO input VALUES ('a', 1); GRANT ALL ON input TO "+role+"; "+setup)
		c := open(t, db, keys{"connection.url": withParameter(t, db, "options", "-c role="+role)})
		switch want {
		case connector.Fatal:
			require.ErrorContains(t, c.Fail(want, kv("a", "")), "row security", setup)
		case connector.BadRecord:
			require.ErrorContains(t, c.Refuse(kv("a", "")), "trigger or rule", setup)
			c.Store(kv("never there", ""))
		default:
			c.Store(kv("a", ""), kv("never there", ""))
			require.Empty(t, db.Query(t, "SELECT FROM input WHERE n = 1"), setup)
		}
	}
}

func TestFullManyFieldNamesTakeOneChangeOfTheTableAndSmallRows(t *testing.T) {
	const names = 990
	db := testenv.Postgres(t)
	c := open(t, db)
	c.Store(kv("first", `{"title": "t"}`))
	var messages []record.Message
	for i := range 2 * names {
		messages = append(messages, kv(fmt.Sprint(i), fmt.Sprintf(`{"title": "t", "f%d": %d}`, i%names, i)))
	}
	var docs []*connector.Document
	for i := range names {
		docs = append(docs, &connector.Document{Collection: "input", Fields: []record.Field{{Name: fmt.Sprint("f", i), Value: record.Int(1)}}})
	}
	docs = append(docs, &connector.Document{Collection: "input", Fields: []record.Field{{Name: "fresh", Value: record.Int(1)}, {Name: "f0", Value: record.String("x")}}})
	failed, err := c.Capabilities().PrepareBatch(t.Context(), docs)
	require.NoError(t, err)
	require.Len(t, failed, 1)
	require.ErrorContains(t, failed[names], "f0", "the first record decides a column's type, and a bad one adds no column")
	c.Store(messages...)
	require.Equal(t, rows{{"990", "1"}}, db.Query(t, "SELECT count(*), count(DISTINCT xmin::text) FROM pg_attribute WHERE attrelid = 'input'::regclass AND attname LIKE 'f%'"))
	require.Equal(t, rows{{"1981", "1004", "2"}}, db.Query(t, "SELECT count(*), sum(f7), count(f989) FROM input"))

	c.Store(kv("7", `{"f8": 1}`))
	require.Equal(t, rows{{"997"}}, db.Query(t, "SELECT sum(f7) FROM input"), "a column that no row of a batch has is emptied too")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	results, err := c.Documents(t.Context(), messages)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	require.Less(t, int(after.TotalAlloc-before.TotalAlloc)/len(results), 8*names, "a row's bytes do not grow with the columns")
}
