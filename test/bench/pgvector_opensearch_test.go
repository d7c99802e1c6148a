//go:build full

package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
	"vecsink/test/workload"
)

// Each store is held to one core, as Weaviate is, so that it loses none to the worker.
func BenchmarkPgvector(b *testing.B) {
	b.Setenv(testenv.StoreCPUs, "0")
	reportRow(measurePgvector(b, "hnsw", int(6000**scale)))
	reportRow(measurePgvector(b, "none", int(100_000**scale)))
}

func BenchmarkOpenSearch(b *testing.B) {
	b.Setenv(testenv.StoreCPUs, "0")
	reportRow(measureOpenSearch(b, int(10_000**scale)))
}

func TestFullThePgvectorAndOpenSearchBenchmarksRun(t *testing.T) {
	requireRuns(t, func() row { return measurePgvector(t, "none", 1000) })
	requireRuns(t, func() row { return measureOpenSearch(t, 300) })
}

// measurePgvector sets the sink against upserts of binary arrays. COPY cannot replace a row.
func measurePgvector(t testing.TB, index string, records int) row {
	db, tp := testenv.Postgres(t), newTopic(t, load{Shape: json384, records: records})
	db.Query(t, "CREATE EXTENSION vector")
	pool, err := pgxpool.New(t.Context(), db.URL)
	require.NoError(t, err)
	defer pool.Close()
	watcher, err := pgx.Connect(t.Context(), db.URL)
	require.NoError(t, err)
	defer watcher.Close(t.Context())
	var vectorOID uint32
	require.NoError(t, watcher.QueryRow(t.Context(), "SELECT 'vector'::regtype::oid").Scan(&vectorOID))

	newStore := func() countedStore {
		s := countedStore{name: testenv.UniqueName(t, "items"), records: records}
		s.keys = map[string]string{"connector.class": "PgvectorSinkConnector", "connection.url": db.URL, "collection.mapping": s.name}
		db.Query(t, "CREATE TABLE "+s.name+" (id uuid PRIMARY KEY, seq bigint, title text, price float8, available boolean, embedding vector(384)); CHECKPOINT")
		if index == "hnsw" {
			db.Query(t, "CREATE INDEX ON "+s.name+" USING hnsw (embedding vector_cosine_ops)")
		}
		s.drop = func() error {
			_, err := db.TryQuery("DROP TABLE " + s.name)
			return err
		}
		s.count = func() (count int) { // counting is too dear to poll before the last row is there
			require.NoError(t, watcher.QueryRow(t.Context(), fmt.Sprintf("SELECT CASE WHEN EXISTS (SELECT FROM %[1]s WHERE id = $1) THEN (SELECT count(*) FROM %[1]s) "+
				"ELSE EXISTS (SELECT FROM %[1]s)::int END", s.name), tp.lastID).Scan(&count))
			return count
		}
		return s
	}
	types := pgtype.NewMap()
	types.RegisterType(&pgtype.Type{Name: "vector", OID: vectorOID, Codec: pgtype.ByteaCodec{}}) // its bytes as they are
	const vectorsOID = 1
	vectorType, _ := types.TypeForOID(vectorOID)
	types.RegisterType(&pgtype.Type{Name: "_vector", OID: vectorsOID, Codec: &pgtype.ArrayCodec{ElementType: vectorType}})
	oids := []uint32{pgtype.UUIDArrayOID, pgtype.Int8ArrayOID, pgtype.TextArrayOID, pgtype.Float8ArrayOID, pgtype.BoolArrayOID, vectorsOID}
	bulk := func(s countedStore, batchSize int) (requests []func() error) {
		sql := "INSERT INTO " + s.name + " SELECT * FROM unnest($1::uuid[], $2::int8[], $3::text[], $4::float8[], $5::bool[], $6::vector[]) ON CONFLICT (id) DO UPDATE SET " +
			"seq = excluded.seq, title = excluded.title, price = excluded.price, available = excluded.available, embedding = excluded.embedding"
		for from := 0; from < records; from += batchSize {
			columns := make([][]any, len(oids))
			for seq := from; seq < min(from+batchSize, records); seq++ {
				columns[0] = append(columns[0], [16]byte(uuid.MustParse(idOf(seq))))
				for i, f := range tp.Fields(seq) {
					if vector, ok := f.Value.([]float32); ok {
						f.Value = pgvectorBytes(vector)
					}
					columns[i+1] = append(columns[i+1], f.Value)
				}
			}
			params := make([][]byte, len(oids))
			for i, oid := range oids {
				params[i], err = types.Encode(oid, pgx.BinaryFormatCode, columns[i], nil)
				require.NoError(t, err)
			}
			requests = append(requests, func() error {
				return pool.AcquireFunc(t.Context(), func(conn *pgxpool.Conn) error {
					return conn.Conn().PgConn().ExecParams(t.Context(), sql, params, nil, []int16{pgx.BinaryFormatCode}, nil).Read().Err
				})
			})
		}
		return requests
	}
	// The clock starts at the first commit, so a batch must be a small part of the whole.
	return againstBulk(t, "pgvector, index "+index, tp, newStore, bulk, max(records/400, 1), max(records/100, 1))
}

func pgvectorBytes(vector []float32) []byte {
	floats := workload.Floats(vector)
	for f := range slices.Chunk(floats, 4) {
		slices.Reverse(f) // to big-endian
	}
	return append([]byte{byte(len(vector) >> 8), byte(len(vector)), 0, 0}, floats...)
}

func measureOpenSearch(t testing.TB, records int) row {
	server, tp := testenv.OpenSearch(t), newTopic(t, load{Shape: json384, records: records})
	newStore := func() countedStore {
		s := countedStore{name: testenv.UniqueName(t, "vecsink_bench"), records: records}
		s.keys = map[string]string{"connector.class": "OpenSearchSinkConnector", "connection.url": server.URL, "collection.mapping": s.name}
		server.Do(t, http.MethodPut, "/"+s.name, `{"settings": {"index.knn": true, "number_of_replicas": 0}, "mappings": {"properties": {
			"seq": {"type": "long"}, "title": {"type": "text"}, "price": {"type": "double"}, "available": {"type": "boolean"},
			"vector": {"type": "knn_vector", "dimension": 384, "method": {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}}}}}`)
		s.drop = func() error {
			_, err := server.Try(http.MethodDelete, "/"+s.name, "")
			return err
		}
		s.count = func() int { // the statistics need no refresh
			var stats struct {
				All struct {
					Primaries struct {
						Indexing struct {
							Total int `json:"index_total"`
						}
					}
				} `json:"_all"`
			}
			require.NoError(t, json.Unmarshal([]byte(server.Do(t, http.MethodGet, "/"+s.name+"/_stats/indexing?filter_path=_all.primaries.indexing.index_total", "")), &stats))
			return stats.All.Primaries.Indexing.Total
		}
		return s
	}
	lines := make([][]byte, records)
	for seq := range lines {
		lines[seq] = fmt.Appendf(nil, "{\"index\":{\"_id\":%q}}\n%s\n", keyOf(seq), tp.Value(seq, 0))
	}
	bulk := func(s countedStore, batchSize int) (requests []func() error) {
		for batch := range slices.Chunk(lines, batchSize) {
			body := string(bytes.Join(batch, nil))
			requests = append(requests, func() error {
				reply, err := server.Try(http.MethodPost, "/"+s.name+"/_bulk?filter_path=errors", body)
				if err == nil && !strings.Contains(reply, `"errors":false`) {
					return errors.New("some documents were refused")
				}
				return err
			})
		}
		return requests
	}
	return againstBulk(t, "OpenSearch", tp, newStore, bulk, 1000, 100, 1000) // the first also warms the JVM
}
