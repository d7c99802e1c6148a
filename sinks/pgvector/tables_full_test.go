//go:build full

package pgvector_test

import (
	"context"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/internal/sessiontest"
	"vecsink/sinks/pgvector"
	"vecsink/test/testenv"
)

type (
	keys = sessiontest.Keys
	rows = [][]string
)

var kv = sessiontest.KV

// open returns a connector that writes the table "input".
func open(t *testing.T, db *testenv.Database, layers ...keys) *sessiontest.Connector {
	return sessiontest.Open(t, nil, append([]keys{{
		"connector.class": "PgvectorSinkConnector", "connection.url": db.URL, "document.id.strategy": "KafkaIdStrategy",
		"delete.enabled": "true", "vector.strategy": "FieldVectorStrategy", "optional.fields": "vector",
	}}, layers...)...)
}

func openSink(t *testing.T, db *testenv.Database) connector.Sink {
	sink, err := connector.New(pgvector.Sink, keys{"connection.url": db.URL})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, sink.Close()) })
	require.NoError(t, sink.Open(t.Context()))
	return sink
}

func TestFullFieldsBecomeTypedColumns(t *testing.T) {
	db := testenv.Postgres(t)
	c := open(t, db)
	c.Store(
		kv("a", `{"id": 9007199254740993, "Unit Price": 0.12345678901234567890123, "tags": ["x\"\\", null, "NULL"], "maker": {"n": 1e2}, "ok": true, "vector": [1, 0.5, 0]}`),
		kv("b", `{"schema": {"type": "struct", "fields": [
			{"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
			{"field": "day", "type": "int32", "name": "org.apache.kafka.connect.data.Date"},
			{"field": "at", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},
			{"field": "stock", "type": "int32", "optional": true}]},
			"payload": {"price": "/2o=", "day": 20000, "at": 1700000000123456, "stock": null}}`),
	)
	require.Equal(t, rows{{"id uuid, id_ numeric, unit_price numeric, tags text[], maker jsonb, ok boolean, embedding vector(3), " +
		"price numeric, day date, at timestamp with time zone, stock bigint"}},
		db.Query(t, `SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'input'::regclass AND attnum > 0`))
	require.Equal(t, rows{{"0cc175b9-c0f1-36a8-b1c3-99e269772661", "9007199254740993", "0.12345678901234567890123", `["x\"\\",null,"NULL"]`, `{"n": 100}`, "[1,0.5,0]"}},
		db.Query(t, "SELECT id, id_, unit_price, to_json(tags), maker, embedding FROM input WHERE ok"))
	require.Equal(t, rows{{"-1.50", "2024-10-04", "2023-11-14 22:13:20.123456"}}, db.Query(t, "SELECT price, day, at AT TIME ZONE 'GMT' FROM input WHERE ok IS NULL"))
	require.Len(t, db.Query(t, "SELECT 1 FROM pg_indexes WHERE indexdef LIKE '%hnsw (embedding vector_cosine_ops)'"), 1)

	require.ErrorContains(t, c.Refuse(kv("c", `{"a b": 1, "a_b": 2}`)), `"a b" and "a_b"`)
	require.ErrorContains(t, c.Refuse(kv("c", `{"fresh": 1, "ok": "maybe"}`)), `boolean column "ok"`)
	require.Empty(t, db.Query(t, "SELECT 1 FROM pg_attribute WHERE attname IN ('a_b', 'fresh')"), "a bad record leaves no trace")
}

func TestFullANULFailsAlone(t *testing.T) {
	for _, layout := range []string{"columns", "langchain"} {
		db := testenv.Postgres(t)
		bad, err := open(t, db, keys{"table.layout": layout}).Try(
			kv("a", `{"note": "ok"}`), kv("b", `{"note": "ab\u0000cd"}`), kv("c", `{"m": {"k\u0000": "v"}}`), kv("d", `{"m": {"k": "\\u0000"}}`))
		require.NoError(t, err)
		require.Len(t, bad, 2)
		require.ErrorContains(t, bad[1], "U+0000")
		require.ErrorContains(t, bad[2], "U+0000")
		require.Equal(t, rows{{"2"}}, db.Query(t, "SELECT count(*) FROM input"))
	}
}

func TestFullAnExistingTableKeepsItsRules(t *testing.T) {
	db := testenv.Postgres(t)
	db.Query(t, `CREATE SCHEMA shop; CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions; CREATE TYPE mood AS ENUM ('new', 'used');
		CREATE TABLE shop."Products" (id bigint PRIMARY KEY, "skuCode" varchar(3), price numeric(6, 2) CHECK (price > 0), state mood NOT NULL DEFAULT 'new',
			serial bigserial, twice numeric GENERATED ALWAYS AS (2 * price) STORED, v extensions.halfvec(2))`)
	c := open(t, db, keys{"table.schema": "shop", "collection.mapping": "Products", "key.converter": "JsonConverter", "collection.auto.evolve": "false"})
	bad, err := c.Try(
		kv(`{"id": 1}`, `{"id": 1, "skuCode": "abc", "price": "2.50", "state": "used", "vector": [1, 2]}`),
		kv(`{"id": 2}`, `{"skuCode": "abc "}`), kv(`{"id": 3}`, `{"price": 1.005}`), kv(`{"id": 4}`, `{"price": -1}`),
		kv(`{"id": 5}`, `{"state": "lost"}`), kv(`{"id": 6}`, `{"state": null}`), kv(`"x"`, `{}`), kv(`{"id": 7}`, `{"color": "red"}`),
		kv(`{"id": 8}`, `{"price": 8}`),
	)
	require.NoError(t, err)
	require.Len(t, bad, 7)
	for i, cause := range []string{`column "skuCode": it is too long`, "round", "check constraint", "enum", "not-null", "takes integers", "collection.auto.evolve"} {
		require.ErrorContains(t, bad[i+1], cause)
	}
	const all = `SELECT id, "skuCode", price, state, twice, v FROM shop."Products" ORDER BY id`
	require.Equal(t, rows{{"1", "abc", "2.50", "used", "5.00", "[1,2]"}, {"8", "NULL", "8.00", "new", "16.00", "NULL"}}, db.Query(t, all))

	serial := db.Query(t, `SELECT serial FROM shop."Products" WHERE id = 1`)
	c.Store(kv(`{"id": 1}`, `{"price": 3}`), kv(`{"id": 8}`, ""))
	require.Equal(t, rows{{"1", "NULL", "3.00", "new", "6.00", "NULL"}}, db.Query(t, all))
	require.Equal(t, serial, db.Query(t, `SELECT serial FROM shop."Products"`))
}

func TestFullAWriteNoticesChangesToItsTable(t *testing.T) {
	db := testenv.Postgres(t)
	first, second := open(t, db), open(t, db)
	first.Store(kv("a", `{"title": "one", "size": 1}`))
	second.Store(kv("a", `{"title": "two", "color": "red"}`))
	first.Store(kv("a", `{"title": "three"}`))
	require.Equal(t, rows{{"three", "NULL"}}, db.Query(t, "SELECT title, color FROM input"), "another task's column is not left stale")

	db.Query(t, "ALTER TABLE input DROP size")
	first.Store(kv("a", `{"size": 4}`))
	require.Equal(t, rows{{"4"}}, db.Query(t, "SELECT size FROM input"))

	db.Query(t, "DROP TABLE input")
	require.ErrorContains(t, first.Fail(connector.Fatal, kv("a", `{"title": "five"}`)), "was dropped")
}

func TestFullTasksCreateAndExtendOneTableAtOnce(t *testing.T) {
	db := testenv.Postgres(t)
	var tasks errgroup.Group
	for task := range 6 {
		c := open(t, db)
		tasks.Go(func() error {
			bad, err := c.Try(kv(fmt.Sprint(task), fmt.Sprintf(`{"shared": 1, "own%d": 1, "vector": [1, 2]}`, task)))
			return errors.Join(err, bad[0])
		})
	}
	require.NoError(t, tasks.Wait())
	require.Equal(t, rows{{"6", "6"}}, db.Query(t, "SELECT sum(shared), sum(coalesce(own0, own1, own2, own3, own4, own5)) FROM input"))
	require.Len(t, db.Query(t, "SELECT 1 FROM pg_indexes WHERE indexdef LIKE '%hnsw%'"), 1)
}

func TestFullAWriteThatWasGivenUpOnNeverLands(t *testing.T) {
	db := testenv.Postgres(t)
	open(t, db).Store(kv("a", `{"title": "kept"}`))
	holder, err := pgx.Connect(t.Context(), db.URL)
	require.NoError(t, err)
	_, err = holder.Exec(t.Context(), "BEGIN; UPDATE input SET title = title")
	require.NoError(t, err)

	sink := openSink(t, db)
	doc := &connector.Document{Collection: "input", ID: record.NameUUID([]byte("a")), Fields: []record.Field{{Name: "title", Value: record.String("late")}}}
	require.NoError(t, sink.(connector.Preparer).Prepare(t.Context(), doc))
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err = sink.Write(ctx, []*connector.Document{doc})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.True(t, connector.IsFinished(err))

	require.NoError(t, holder.Close(t.Context()))
	require.Equal(t, rows{{"kept"}}, db.Query(t, "BEGIN; LOCK input; SELECT title FROM input"))
}

func TestFullLongVectorsAreIndexedInHalfPrecision(t *testing.T) {
	db := testenv.Postgres(t)
	vector := slices.Repeat([]float32{0.5}, 3072)
	open(t, db).Store(kv("a", `{"text": "hello world", "vector": `+record.Float32s(vector).Text()+`}`))
	db.Query(t, "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET enable_seqscan = off', current_database()); END $$")
	sink := openSink(t, db)
	for _, q := range []connector.Query{{Vector: connector.Vector{Dense: vector}}, {Text: "Hello there's \\ &"}} {
		q.Collection, q.Limit = "input", 1
		hits, err := sink.(connector.Searcher).Search(t.Context(), q)
		require.NoError(t, err)
		require.Len(t, hits, 1)
	}
	require.NoError(t, sink.Close()) // which reports its statistics
	testenv.Eventually(t, sessiontest.Timeout, func() error {
		if db.Query(t, "SELECT 1 FROM pg_stat_user_indexes WHERE idx_scan > 0 AND pg_get_indexdef(indexrelid) LIKE '%halfvec_cosine_ops%'") == nil {
			return errors.New("the search has not used the index")
		}
		return nil
	})
}

func strangersCertificate() string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestFullRefusedLoginsAndUnverifiedServersAreFatal(t *testing.T) {
	db := testenv.Postgres(t)
	tlsCause := map[string]string{"on": "connection.ssl.truststore", "off": "sslmode=disable"}[db.Query(t, "SHOW ssl")[0][0]]
	for cause, config := range map[string]keys{
		"password authentication failed": {"connection.url": db.URL, "connection.password": "wrong"},
		tlsCause:                         {"connection.url": strings.Split(db.URL, "?")[0] + "?sslmode=require", "connection.ssl.truststore.certificates": strangersCertificate()},
	} {
		sink, err := connector.New(pgvector.Sink, config)
		require.NoError(t, err)
		err = sink.Open(t.Context())
		require.ErrorContains(t, err, cause)
		require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
		require.NoError(t, sink.Close())
	}
}

func TestFullTheLayoutsNeverChange(t *testing.T) {
	for layout, want := range map[string][2]string{
		"langchain4j": {"embedding_id, text, metadata", `{"lent":"true","tags":"[\"sea\"]","_vecsink1":"{\"json\":[\"lent\",\"tags\"],\"text\":[\"chunk_text\",\"text\"]}"}`},
		"spring-ai":   {"id, content, metadata", `{"lent":true,"tags":["sea"],"_vecsink1":"{\"text\":[\"chunk_text\",\"text\"]}"}`},
		"langchain":   {"langchain_id, content, langchain_metadata", `{"lent":true,"tags":["sea"],"_vecsink1":"{\"text\":[\"chunk_text\",\"text\"]}"}`},
	} {
		db := testenv.Postgres(t)
		open(t, db, keys{"table.layout": layout}).Store(
			kv("a", `{"text": "Whales", "chunk_text": "Whales", "lent": true, "tags": ["sea"], "none": null, "vector": [1, 0]}`), kv("b", `{}`))
		require.Equal(t, rows{{"0cc175b9-c0f1-36a8-b1c3-99e269772661", "Whales", want[1], "[1,0]"}, {"92eb5ffe-e6ae-3fec-bad7-1c777531578f", "", "{}", "NULL"}},
			db.Query(t, "SELECT "+want[0]+", embedding FROM input ORDER BY 1"))
	}
}

//go:embed testdata/pom.xml
var pom []byte

func TestFullLangChain4jSearchesTheTable(t *testing.T) {
	db := testenv.Postgres(t)
	open(t, db, keys{"table.layout": "langchain4j"}).Store(
		kv("1", `{"text": "Emma", "shelf": "novels", "year": 1815, "vector": [1, 0, 0]}`),
		kv("2", `{"text": "Moby-Dick", "shelf": "novels", "year": 1851, "lent": true, "tags": ["sea"], "none": null, "vector": [1, 1, 0]}`),
		kv("3", `{"text": "Dracula", "shelf": "novels", "year": 1897, "price": 9.5, "big": 123456789012345678901234, "vector": [4, 1, 0]}`),
		kv("4", `{"text": "Walden", "shelf": "essays", "year": 1854, "vector": [1, 0, 0]}`),
		kv("5", `{"text": "Without a vector", "shelf": "novels", "year": 1900}`),
	)
	u, err := url.Parse(db.URL)
	require.NoError(t, err)
	password, _ := u.User.Password()
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-cp", testenv.Classpath(t, "langchain4j-jars", pom), "testdata/Search.java",
		u.Hostname(), u.Port(), u.Path[1:], u.User.Username(), password, "input")
	var problems strings.Builder
	java.Stderr = &problems
	output, err := java.Output()
	require.NoError(t, err, problems.String())
	require.Equal(t, "Dracula {big=123456789012345678901234, price=9.5, shelf=novels, year=1897}\n"+
		`Moby-Dick {lent=true, shelf=novels, tags=["sea"], year=1851}`+"\n", string(output))
}
