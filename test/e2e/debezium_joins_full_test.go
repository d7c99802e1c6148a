//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// This file has the joins' part of the test in debezium_full_test.go.

var (
	shopTables = []string{"products", "brands", "reviews", "product_labels", "labels"}
	// mirroredTables has the tables that each of a mirror's connectors reads.
	mirroredTables = map[string][]string{"weaviate": shopTables[:1], "pgvector": shopTables[:1], "weaviate-joined": shopTables, "pgvector-joined": shopTables}
)

// The two sides of each join have different integer types.
const joinedTablesSchema = `CREATE TABLE brands (id bigint PRIMARY KEY, name text, story text, visits int DEFAULT 0);
	CREATE TABLE reviews (id int PRIMARY KEY, product_id bigint, stars int, body text);
	CREATE TABLE labels (id smallint PRIMARY KEY, name text);
	CREATE TABLE product_labels (product_id smallint, label_id int, PRIMARY KEY (product_id, label_id))`

// joinedTables changes those tables at random. It has a generator of its own, so that the products' changes do not depend on it.
type joinedTables struct{ sourceTable }

func (j *joinedTables) statements(count int) (statements []string) {
	id := func(ids int) int { return 1 + j.random.IntN(ids) }
	for range count {
		product, brand, review, label, name := id(25), id(5), id(40), id(6), j.random.Uint32()
		choices := []string{
			fmt.Sprintf("UPDATE products SET brand_id = %d WHERE id %% 4 = %d", brand, product%4),
			fmt.Sprintf("INSERT INTO brands (id, name, story) VALUES (%d, 'brand %d', '%s') ON CONFLICT (id) DO UPDATE SET name = excluded.name", brand, name, j.text()),
			fmt.Sprintf("UPDATE brands SET visits = visits + 1, name = 'brand %d' WHERE id = %d", name, brand),
			fmt.Sprintf("INSERT INTO reviews VALUES (%d, %d, %d, '%s') ON CONFLICT (id) DO UPDATE SET stars = excluded.stars", review, product, id(5), j.text()),
			fmt.Sprintf("INSERT INTO reviews VALUES (%d, %d, %d, '%s') ON CONFLICT (id) DO UPDATE SET product_id = excluded.product_id", review, product%6, id(5), j.text()),
			fmt.Sprintf("UPDATE reviews SET id = %[1]d WHERE id = %d AND NOT EXISTS (SELECT FROM reviews WHERE id = %[1]d)", id(40), review),
			fmt.Sprintf("INSERT INTO labels VALUES (%d, 'label %d') ON CONFLICT (id) DO UPDATE SET name = excluded.name", label, name),
			fmt.Sprintf("INSERT INTO product_labels VALUES (%d, %d), (%d, %d) ON CONFLICT DO NOTHING", product, label, id(25), id(6)),
			[]string{
				fmt.Sprint("DELETE FROM brands WHERE id = ", brand), fmt.Sprint("DELETE FROM reviews WHERE id = ", review),
				fmt.Sprint("DELETE FROM labels WHERE id = ", label), fmt.Sprint("DELETE FROM product_labels WHERE product_id = ", product),
			}[j.random.IntN(4)],
		}
		statements = append(statements, choices[j.random.IntN(len(choices))])
	}
	return statements
}

func (m *mirror) connectJoined(common keys) {
	joined := merged(common, keys{
		"transforms": "unwrap,live", "embedding.fields": "", "embedding.template": "${name} by ${brand.name}: ${links.label.name}",
		"joins":             "brand,reviews,links,label",
		"joins.brand.topic": m.debezium.Topic("brands"), "joins.brand.on": "brand_id=id", "joins.brand.fields": "name,story",
		"joins.reviews.topic": m.debezium.Topic("reviews"), "joins.reviews.on": "id=product_id", "joins.reviews.many": "true",
		"joins.reviews.fields": "stars,body", "joins.reviews.order": "stars desc", "joins.reviews.limit": "2",
		"joins.links.topic": m.debezium.Topic("product_labels"), "joins.links.on": "id=product_id", "joins.links.many": "true", "joins.links.fields": "label_id",
		"joins.label.topic": m.debezium.Topic("labels"), "joins.label.on": "label_id=id", "joins.label.parent": "links", "joins.label.fields": "name",
	})
	m.expect(http.StatusCreated, http.MethodPut, "/connectors/weaviate-joined/config", m.config(joined, keys{"collection.mapping": m.collection + "Joined"}))
	m.expect(http.StatusCreated, http.MethodPut, "/connectors/pgvector-joined/config",
		merged(joined, keys{"connector.class": "PgvectorSinkConnector", "connection.url": m.target.URL, "collection.mapping": "joined"}))
}

// joinInSQL gives each document as JSON. Nulls and empty lists are left out, as stores differ in whether they keep them.
const joinInSQL = `SELECT jsonb_strip_nulls(jsonb_build_object('id_', p.id, 'body', p.body,
	'brand', (SELECT jsonb_build_object('name', name, 'story', story) FROM brands WHERE id = p.brand_id),
	'reviews', (SELECT jsonb_agg(jsonb_build_object('stars', stars, 'body', body) ORDER BY stars DESC, id)
		FROM (SELECT * FROM reviews WHERE product_id = p.id ORDER BY stars DESC, id LIMIT 2) best),
	'links', (SELECT jsonb_agg(jsonb_build_object('label_id', label_id, 'label', (SELECT jsonb_build_object('name', name) FROM labels WHERE id = label_id)) ORDER BY label_id)
		FROM product_labels WHERE product_id = p.id),
	'chunk_text', trim(p.name || ' by ' || coalesce((SELECT name FROM brands WHERE id = p.brand_id), '') || ': ' ||
		coalesce((SELECT string_agg(name, ', ' ORDER BY label_id) FROM product_labels JOIN labels ON id = label_id WHERE product_id = p.id), ''))))
	FROM products p WHERE status = 'active'`

func (m *mirror) requireEqualToJoin() {
	t := m.source.t
	t.Helper()
	var want, inPgvector, inWeaviate []any
	for _, row := range m.source.db.Query(t, joinInSQL) {
		want = append(want, decode[any](t, row[0]))
	}
	for _, field := range []string{`"story"`, `"stars"`, `"label"`} {
		text, err := json.Marshal(want)
		require.NoError(t, err)
		require.Contains(t, string(text), field, "the seed must give every join a match")
	}
	compared := func(all props) any {
		some := props{}
		for _, name := range []string{"id_", "body", "brand", "reviews", "links", "chunk_text"} {
			some[name] = all[name]
		}
		return withoutEmpty(some)
	}
	for _, row := range m.target.Query(t, "SELECT to_jsonb(joined) FROM joined") {
		inPgvector = append(inPgvector, compared(decode[props](t, row[0])))
	}
	for _, o := range m.store.Objects(t, m.collection+"Joined") {
		inWeaviate = append(inWeaviate, compared(o.Properties))
	}
	require.ElementsMatch(t, want, inPgvector)
	require.ElementsMatch(t, want, inWeaviate)
}

// The example's files are used as they are, but for addresses.
func TestFullTheShopExample(t *testing.T) {
	t.Parallel()
	kafka, store := testenv.Broker(t), testenv.Weaviate(t)
	r := &relay{worker: startWorker(t, kafka), kafka: kafka}
	for _, table := range []string{"products", "brands", "reviews", "product_tags", "tags"} {
		kafka.CreateTopic(t, "shop."+table, 1)
		r.command(0, "produce", "--bootstrap-server", kafka.Addr, "--topic", "shop."+table, "--key", "id", "../../examples/shop/"+table+".jsonl")
	}
	r.connect("shop", r.example("shop/connector.json"), keys{"weaviate.connection.url": store.URL, "weaviate.grpc.url": store.GRPCAddr})
	best := func(query string) props {
		r.drain("shop", "shop.products")
		r.drain("shop", "shop.brands")
		hits := decode[[]struct{ Properties props }](t, r.expect(http.StatusOK, http.MethodPost, "/connectors/shop/search", props{"query": query}))
		require.NotEmpty(t, hits)
		return hits[0].Properties
	}
	require.Equal(t, "Ridge 2 by Fjell, for camping. Two nights of wind and rain, and not a drop came in., Pitched in five minutes.", best("stands up to wind and rain")["chunk_text"])
	r.command(0, "produce", "--bootstrap-server", kafka.Addr, "--topic", "shop.brands", "--key", "id", "../../examples/shop/renamed.jsonl")
	require.Equal(t, props{"name": "Northwind"}, best("stands up to wind and rain")["brand"])
}
