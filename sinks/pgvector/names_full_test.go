//go:build full

package pgvector_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

func TestFullAFieldWithoutANameGetsAColumnInAnExistingTable(t *testing.T) {
	db := testenv.Postgres(t)
	c := open(t, db)
	c.Store(kv("a", `{"n": 1}`))
	c.Store(kv("b", `{"n": 2, "": "kept"}`))
	require.Equal(t, rows{{"1", "NULL"}, {"2", "kept"}}, db.Query(t, "SELECT n, _ FROM input ORDER BY n"))
}
