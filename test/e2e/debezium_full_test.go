//go:build full

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

var debeziumSeed = flag.Uint64("debezium-seed", 1, "the seed of the changes that real Debezium streams")

// A sourceTable is a table of real PostgreSQL, under its default replica identity, that is changed at random.
type sourceTable struct {
	t      *testing.T
	db     *testenv.Database
	random *rand.Rand
	extras []string // the columns that have been added
	// joined changes the tables that are joined to this one.
	joined *joinedTables
}

const productsTable = `CREATE TABLE products (id int PRIMARY KEY, name text NOT NULL, status text, views int DEFAULT 0, body text, notes text, tags text[], brand_id int)`

// text is mostly too large, and too irregular, to stay within its row.
func (p *sourceTable) text() string {
	words := make([]string, []int{3, 500, 500, 900}[p.random.IntN(4)])
	for i := range words {
		words[i] = fmt.Sprintf("%x", p.random.Uint32())
	}
	return strings.Join(words, " ")
}

func (p *sourceTable) statement() string {
	id, status := 1+p.random.IntN(25), []string{"active", "active", "draft"}[p.random.IntN(3)]
	update := func(format string, args ...any) string {
		return fmt.Sprintf("UPDATE products SET "+format, args...) + fmt.Sprint(" WHERE id = ", id)
	}
	switch n := p.random.IntN(100); {
	case n < 30:
		return fmt.Sprintf("INSERT INTO products (id, name, status, body, notes, tags) VALUES (%d, 'first', '%s', '%s', '%s', string_to_array('%s', ' ')) ON CONFLICT DO NOTHING",
			id, status, p.text(), p.text(), p.text())
	case n < 36:
		return fmt.Sprint("DELETE FROM products WHERE id = ", id)
	case n < 50:
		other := 1 + p.random.IntN(25)
		return update("id = %d", other) + fmt.Sprintf(" AND NOT EXISTS (SELECT FROM products WHERE id = %d)", other)
	case n < 62:
		return update("status = '%s'", status)
	case n < 72:
		return update("name = 'name %d'", p.random.Uint32())
	case n < 80:
		return update("body = '%s'", p.text())
	case n < 84:
		return update("notes = NULL, tags = NULL")
	case n < 94 && p.extras != nil:
		return update("%s = '%s'", p.extras[p.random.IntN(len(p.extras))], p.text())
	default:
		return fmt.Sprint("UPDATE products SET views = views + 1 WHERE id % 3 = ", id%3)
	}
}

// change commits that many statements, a few at a time.
func (p *sourceTable) change(count int) {
	for count > 0 {
		statements := make([]string, 1+p.random.IntN(8))
		for i := range statements {
			statements[i] = p.statement()
		}
		p.db.Query(p.t, strings.Join(append(p.joined.statements(len(statements)), statements...), "; "))
		count -= len(statements)
	}
}

func (p *sourceTable) addColumn() {
	p.extras = append(p.extras, fmt.Sprint("extra", len(p.extras)))
	p.db.Query(p.t, "ALTER TABLE products ADD COLUMN "+p.extras[len(p.extras)-1]+" text")
}

// A mirror is two connectors, into Weaviate and pgvector, of the table's active rows, and two more of those with their joined rows.
type mirror struct {
	*stream
	source   *sourceTable
	target   *testenv.Database
	debezium *testenv.Debezium
	service  *embeddingtest.Server
}

func (m *mirror) launch() *worker {
	cmd := workerCommand(m.source.t, merged(workerKeys(m.kafka), keys{"session.timeout.ms": "4000", "consumer.session.timeout.ms": "4000"}))
	cmd.Env = append(os.Environ(), "VECSINK_CACHE_DIR="+m.source.t.TempDir())
	return joinWorker(m.source.t, cmd)
}

func (m *mirror) connectBoth() {
	common := merged(byKey, unwrapped, m.service.Config("openai"), keys{
		"topics": m.debezium.Topic("products"), "tasks.max": "2", "key.converter": "JsonConverter", "late.write.window.ms": "1000",
		"transforms":           "unwrap,live,text",
		"transforms.live.type": "Where", "transforms.live.expression": `value.status == "active"`,
		"transforms.text.type": "Compute", "transforms.text.expression": `{text: value.name + ": " + value.body}`,
		"embedding.fields": "text",
	})
	m.expect(http.StatusCreated, http.MethodPut, "/connectors/weaviate/config", m.config(common, keys{"collection.mapping": m.collection}))
	m.expect(http.StatusCreated, http.MethodPut, "/connectors/pgvector/config",
		merged(common, keys{"connector.class": "PgvectorSinkConnector", "connection.url": m.target.URL, "collection.mapping": "mirror"}))
	m.connectJoined(common)
}

func (m *mirror) awaitBoth() {
	m.debezium.Flush()
	for name, tables := range mirroredTables {
		testenv.Eventually(m.t, 3*waitTimeout, func() error {
			status := m.status(name)
			for _, task := range status.Tasks {
				require.NotEqual(m.t, "FAILED", task.State, task.Trace)
			}
			for _, table := range tables {
				if lag := m.kafka.Lag(m.t, "connect-"+name, m.debezium.Topic(table)); lag != 0 {
					return fmt.Errorf("%s lags by %d in %s: %+v", name, lag, table, status)
				}
			}
			return nil
		})
	}
}

// requireEqualToSource takes the right answer from the source database, and each chunk's vector from the service.
func (m *mirror) requireEqualToSource() {
	t := m.source.t
	t.Helper()
	m.awaitBoth()
	m.requireEqualToJoin()
	texts := append([]string{"name", "status", "views", "body", "notes"}, m.source.extras...)
	want := m.source.db.Query(t, "SELECT id, "+strings.Join(texts, ", ")+", name || ': ' || body, array_to_string(tags, ' ') FROM products WHERE status = 'active' ORDER BY id")
	require.NotEmpty(t, want)
	texts = append(texts, "text")
	require.Equal(t, want, m.target.Query(t, "SELECT id_, "+strings.Join(texts, ", ")+", array_to_string(tags, ' ') FROM mirror WHERE chunk_index = 0 ORDER BY id_"))

	var got [][]string
	chunks := map[any][]string{}
	objects := m.store.Objects(t, m.collection)
	for _, o := range objects {
		index, text := int(o.Properties["chunk_index"].(float64)), o.Properties["chunk_text"].(string)
		require.InDeltaSlice(t, embeddingtest.Vector(text, len(o.Vector)), o.Vector, 1e-6)
		chunks[o.Properties["chunk_of"]] = append(chunks[o.Properties["chunk_of"]], text)
		if index == 0 {
			row := []string{asPostgreSQLPrints(o.Properties["id_"])}
			for _, name := range append(slices.Clone(texts), "tags") {
				row = append(row, asPostgreSQLPrints(o.Properties[name]))
			}
			got = append(got, row)
		}
	}
	require.ElementsMatch(t, want, got)
	require.Len(t, chunks, len(want), "no chunk outlives its row")
	for _, row := range want {
		for _, chunk := range chunks[idOf(`{"id":`+row[0]+`}`)] {
			require.Contains(t, row[len(row)-2], chunk)
		}
	}
	require.Equal(t, [][]string{{fmt.Sprint(len(objects)), "t"}}, m.target.Query(t,
		"SELECT count(*), bool_and(strpos(doc.text, chunk.chunk_text) > 0) FROM mirror chunk LEFT JOIN mirror doc ON doc.id::text = chunk.chunk_of::text"))
}

func asPostgreSQLPrints(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case []any:
		return strings.Trim(fmt.Sprint(value), "[]")
	default:
		return fmt.Sprint(value)
	}
}

// expireCommitted removes the topics' records, once all connectors have read them.
func (m *mirror) expireCommitted() {
	admin, err := sarama.NewClusterAdmin([]string{m.kafka.Addr}, m.kafka.Config())
	require.NoError(m.t, err)
	defer admin.Close()
	for _, table := range shopTables {
		topic := m.debezium.Topic(table)
		require.NoError(m.t, admin.DeleteRecords(topic, m.kafka.Committed(m.t, "connect-weaviate-joined", topic)))
	}
}

func TestFullBothStoresEndEqualToATableThatRealDebeziumStreams(t *testing.T) {
	t.Parallel()
	m := &mirror{
		stream:  &stream{kafka: testenv.RealKafka(t), store: testenv.Weaviate(t), collection: testenv.UniqueName(t, "Products")},
		source:  &sourceTable{t: t, db: testenv.Postgres(t), random: rand.New(rand.NewPCG(*debeziumSeed, 15))},
		target:  testenv.Postgres(t),
		service: embeddingtest.Start(t, embeddingtest.Options{}),
	}
	prefix := testenv.UniqueName(t, "shop")
	m.source.joined = &joinedTables{sourceTable{random: rand.New(rand.NewPCG(*debeziumSeed, 19))}}
	m.source.db.Query(t, productsTable+"; "+joinedTablesSchema)
	m.source.change(40) // for the snapshot
	m.kafka.CreateTopic(t, prefix+".public.products", 4)
	for _, table := range shopTables[1:] {
		m.kafka.CreateTopic(t, prefix+".public."+table, 2)
	}
	m.debezium = testenv.StartDebezium(t, m.source.db, m.kafka, prefix, keys{"skipped.operations": "none"})
	m.source.change(60) // a backlog
	doomed := m.launch()
	m.worker = m.launch()
	m.connectBoth()
	m.source.change(60)
	m.requireEqualToSource()
	require.True(t, slices.ContainsFunc(m.kafka.ReadAll(t, m.debezium.Topic("products")), func(r *sarama.ConsumerMessage) bool {
		return headersOf(r)["__debezium.oldkey"] != "" && strings.Contains(string(r.Value), unavailable)
	}), "the seed must change the key of a row with a large column")

	m.source.addColumn()
	m.source.change(60)
	m.source.db.Query(t, m.source.statement()+"; TRUNCATE products, reviews; "+m.source.statement())
	m.source.change(120)
	doomed.Kill()
	m.source.change(60)
	m.requireEqualToSource()

	// From here on only the row state has the large values, and no disk has the row state.
	m.expireCommitted()
	m.source.addColumn()
	m.source.change(60)
	m.Kill()
	m.source.change(60)
	m.worker = m.launch()
	m.source.change(60)
	m.requireEqualToSource()
	for name := range mirroredTables {
		m.command(0, "verify", name)
	}
}

// The example's files are used as they are, but for addresses.
func TestFullTheDebeziumExample(t *testing.T) {
	t.Parallel()
	db, kafka, store := testenv.Postgres(t), testenv.Broker(t), testenv.Weaviate(t)
	schema, err := os.ReadFile("../../examples/debezium/products.sql")
	require.NoError(t, err)
	db.Query(t, string(schema))
	r := &relay{worker: startWorker(t, kafka), kafka: kafka}
	source := r.example("debezium/source.json")
	maps.DeleteFunc(source, func(key, _ string) bool { return strings.HasPrefix(key, "database.") })
	kafka.CreateTopic(t, "shop.public.products", 1)
	source["table.include.list"] += ",public.debezium_marks"
	debezium := testenv.StartDebezium(t, db, kafka, source["topic.prefix"], source)
	r.connect("products", r.example("debezium/products.json"), keys{"weaviate.connection.url": store.URL, "weaviate.grpc.url": store.GRPCAddr})
	best := func(query string) string {
		debezium.Flush()
		r.drain("products", "shop.public.products")
		hits := decode[[]struct{ Properties struct{ Name string } }](t, r.expect(http.StatusOK, http.MethodPost, "/connectors/products/search", props{"query": query}))
		require.NotEmpty(t, hits)
		return hits[0].Properties.Name
	}
	require.Equal(t, "Ridge tent", best("shelter for a night in the mountains"))
	db.Query(t, "UPDATE products SET name = 'Summit tent' WHERE id = 1")
	require.Equal(t, "Summit tent", best("shelter for a night in the mountains"))
	db.Query(t, "UPDATE products SET status = 'draft' WHERE id = 1")
	require.NotEqual(t, "Summit tent", best("shelter for a night in the mountains"))
}
