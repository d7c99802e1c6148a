//go:build full

package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A postgresServer has one database, in which each run has a table and a user of the same name.
type postgresServer struct {
	*testenv.Database
	process *testenv.Server
}

type pgvectorStore struct {
	realProcess
	r     *rig
	db    *testenv.Database
	table string
	route path
}

func openPgvector(r *rig) store {
	server := r.servers.postgres.borrow(r, func(t testing.TB) postgresServer {
		db, process := testenv.NewPostgres(t)
		db.Query(t, "CREATE EXTENSION vector; GRANT CREATE ON SCHEMA public TO PUBLIC")
		return postgresServer{db, process}
	})
	s := &pgvectorStore{realProcess: realProcess{r.t, server.process}, r: r, db: server.Database, table: strings.ToLower(r.collection)}
	s.db.Query(r.t, "CREATE USER "+s.table)
	address, err := url.Parse(s.db.URL)
	require.NoError(r.t, err)
	// Nothing that a transaction does takes effect before its COMMIT.
	gateway := serveTCP(r.t, address.Host, func(request []byte) bool { return bytes.Contains(request, []byte("COMMIT\x00")) })
	s.route = path{startProxy(r.t, gateway.addr), gateway}
	return s
}

func (s *pgvectorStore) path() path { return s.route }

func (s *pgvectorStore) config() map[string]string {
	return map[string]string{
		"connector.class": "PgvectorSinkConnector", "connection.url": "postgres://" + s.route.network.Addr + "/postgres",
		"connection.user": s.table, "connection.password": s.r.keyReference(),
	}
}

// acceptOnly also ends the user's sessions, as PostgreSQL asks for a password only at the login.
func (s *pgvectorStore) acceptOnly(key string) {
	s.db.Query(s.r.t, fmt.Sprintf("ALTER USER %s PASSWORD '%s'", s.table, key))
	s.db.Query(s.r.t, fmt.Sprintf("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '%s'", s.table))
}

func (s *pgvectorStore) refuseWrites() (heal func()) {
	set := func(value string) {
		s.db.Query(s.r.t, "ALTER SYSTEM SET default_transaction_read_only = "+value)
		s.db.Query(s.r.t, "SELECT pg_reload_conf()")
		testenv.Eventually(s.r.t, testenv.Timeout, func() error {
			if now := s.db.Query(s.r.t, "SHOW default_transaction_read_only")[0][0]; now != value {
				return fmt.Errorf("default_transaction_read_only is still %s", now)
			}
			return nil
		})
	}
	set("on")
	return func() { set("off") }
}

func (s *pgvectorStore) objects() map[string]testenv.Object {
	objects := map[string]testenv.Object{}
	for _, cells := range s.db.Query(s.r.t, "SELECT id, to_jsonb(t) || jsonb_build_object('embedding', embedding::real[]) FROM "+s.table+" t") {
		var fields map[string]any
		require.NoError(s.r.t, json.Unmarshal([]byte(cells[1]), &fields))
		objects[cells[0]] = objectOf(fields, "embedding")
	}
	return objects
}

func (s *pgvectorStore) unfindable() []string {
	// The index keeps old versions of rows until a vacuum, and they take up candidates unless the scan goes on past them.
	const throughTheIndex = "SET enable_seqscan = off; SET hnsw.iterative_scan = strict_order; "
	nearest := func(vector []float32, limit int) string {
		literal, err := json.Marshal(vector)
		require.NoError(s.r.t, err)
		return fmt.Sprintf("SELECT id FROM %s ORDER BY embedding <=> '%s' LIMIT %d", s.table, literal, limit)
	}
	plan := s.db.Query(s.r.t, throughTheIndex+"EXPLAIN "+nearest(vectorOf(0, ""), 1))
	require.Contains(s.r.t, fmt.Sprint(plan), "Index Scan")

	ctx := s.r.t.Context()
	conn, err := pgx.Connect(ctx, s.db.URL) // one for all searches, as a login costs more than they do
	require.NoError(s.r.t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, throughTheIndex)
	require.NoError(s.r.t, err)
	return missedBy(func(vector []float32, limit int) []string {
		rows, _ := conn.Query(ctx, nearest(vector, limit), pgx.QueryExecModeSimpleProtocol) // the rows have the error too
		ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(s.r.t, err)
		return ids
	}, s.objects())
}
