//go:build full

package testenv

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// A Database is one of a real PostgreSQL that has pgvector to offer.
type Database struct {
	// URL holds the user and the password.
	URL string
}

const postgresPassword = "test-password-4821"

// postgresPrograms is the folder of PostgreSQL's programs. They find their files only where
// they were installed, so they cannot be mirrored from the cache. micromamba keeps the downloads.
var postgresPrograms = sync.OnceValues(func() (string, error) {
	d, err := newDaemon("postgres-programs", onExit)
	if err != nil {
		return "", err
	}
	return d.path("env", "bin"), micromamba(d.path("env"), []string{"pgvector=0.8.1", "postgresql=18"})
})

var postgresURL = shared(func() (string, error) {
	if address := os.Getenv("VECSINK_TEST_POSTGRES_URL"); address != "" {
		return address, nil
	}
	address, _, err := startPostgres(onExit)
	return address, err
})

func startPostgres(cleanUp func(func()), flags ...string) (address string, server *Server, err error) {
	programs, err := postgresPrograms()
	if err != nil {
		return "", nil, err
	}
	d, err := newDaemon("postgres", cleanUp)
	if err != nil {
		return "", nil, err
	}
	if err := d.write("password", postgresPassword); err != nil {
		return "", nil, err
	}
	initdb := d.command(filepath.Join(programs, "initdb"),
		"--pgdata=data", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return "", nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	port := strconv.Itoa(d.ports.Port(0))
	address = fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%s/postgres", postgresPassword, port)
	args := append([]string{"-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "dynamic_shared_memory_type=mmap", "-c", "wal_level=logical"}, flags...)
	server = &Server{
		name: "PostgreSQL", logPath: d.path("output.log"), detachesChildren: true,
		shutdown: syscall.SIGINT, // a fast shutdown, which does not wait for the clients to leave
		command:  func() *exec.Cmd { return d.command(filepath.Join(programs, "postgres"), args...) },
		ready: func() error {
			_, err := (&Database{address}).TryQuery("SELECT 1")
			return err
		},
	}
	cleanUp(func() {
		server.shutdown = syscall.SIGQUIT // an immediate shutdown, which unlike a kill frees the shared memory
		server.Stop()
	})
	return address, server, server.Start()
}

// NewPostgres starts a server for this test alone, and returns its first database, with a superuser's login.
// It does not sync its files, so its data survives a kill but not a crash of the machine.
func NewPostgres(t testing.TB) (*Database, *Server) {
	t.Helper()
	address, server, err := startPostgres(t.Cleanup, "-c", "fsync=off")
	require.NoError(t, err)
	return &Database{address}, server
}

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
