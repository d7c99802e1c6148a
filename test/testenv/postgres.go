//go:build full

package testenv

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"vecsink/internal/sandbox"
)

// A Database is one of a real PostgreSQL that has pgvector to offer.
type Database struct {
	// URL holds the user and the password.
	URL string
}

const postgresPassword = "test-password-4821"

var postgresURL = shared(func() (string, error) {
	if address := os.Getenv("VECSINK_TEST_POSTGRES_URL"); address != "" {
		return address, nil
	}
	d, err := newDaemon("postgres")
	if err != nil {
		return "", err
	}
	// PostgreSQL finds its files only where it was installed, so it cannot be mirrored. micromamba keeps the downloads.
	if err := micromamba(d.path("env"), []string{"pgvector=0.8.1", "postgresql=18"}); err != nil {
		return "", err
	}
	if err := d.write("password", postgresPassword); err != nil {
		return "", err
	}
	initdb := d.command("env/bin/initdb", "--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return "", fmt.Errorf("initdb: %w\n%s", err, output)
	}
	port := strconv.Itoa(d.ports.Port(0))
	address := fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%s/postgres", postgresPassword, port)
	server := d.command("env/bin/postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "dynamic_shared_memory_type=mmap", "-c", "wal_level=logical")
	stop := func(p *sandbox.Process) { // an immediate shutdown, which unlike a kill frees its shared memory
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = p.Wait()
	}
	return address, d.start(server, stop, func() error {
		_, err := (&Database{address}).TryQuery("SELECT 1")
		return err
	})
})

// Postgres returns a new, empty database on the server that all tests of the binary
// share, or on the one that VECSINK_TEST_POSTGRES_URL names, with a superuser's login.
func Postgres(t testing.TB) *Database {
	t.Helper()
	server, name := &Database{postgresURL(t)}, fmt.Sprintf("vecsink_test_%x", rand.Uint64())
	server.Query(t, "CREATE DATABASE "+name)
	t.Cleanup(func() { server.Query(t, "DROP DATABASE "+name+" WITH (FORCE)") })
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	address.Path = name
	return &Database{address.String()}
}

// Query runs statements, and returns the rows of the last one as PostgreSQL prints them. A null is "NULL".
func (db *Database) Query(t testing.TB, sql string) [][]string {
	t.Helper()
	rows, err := db.TryQuery(sql)
	require.NoError(t, err)
	return rows
}

// TryQuery is Query for what may fail, such as a table that is not there yet.
func (db *Database) TryQuery(sql string) ([][]string, error) {
	ctx := context.Background() // a test's own has ended by the time cleanups run
	conn, err := pgx.Connect(ctx, db.URL)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, cells := range results[len(results)-1].Rows {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = string(cell)
			if cell == nil {
				row[i] = "NULL"
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
