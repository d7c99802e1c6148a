//go:build full

package pgvector_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/test/testenv"
)

func TestFullAnUpsertThatATriggerSkipsIsABadRecord(t *testing.T) {
	db := testenv.Postgres(t)
	db.Query(t, `CREATE TABLE input (id text PRIMARY KEY, n int); INSERT INTO input VALUES ('old', 1);
		CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF TG_OP = 'INSERT' AND NEW.n = 13 OR TG_OP = 'UPDATE' AND NEW.n = 14 THEN RETURN NULL; END IF;
			RETURN NEW; END $$;
		CREATE TRIGGER t BEFORE INSERT OR UPDATE ON input FOR EACH ROW EXECUTE FUNCTION skip()`)
	bad, err := open(t, db).Try(kv("a", `{"n": 2}`), kv("new", `{"n": 13}`), kv("b", `{"n": 14}`), kv("old", `{"n": 14}`))
	require.NoError(t, err)
	require.Len(t, bad, 2)
	require.ErrorContains(t, bad[1], "a trigger of input has skipped")
	require.ErrorContains(t, bad[3], "a trigger of input has skipped")
	require.Equal(t, rows{{"a", "2"}, {"b", "14"}, {"old", "1"}}, db.Query(t, "SELECT id, n FROM input ORDER BY id"))
}

func TestFullAnUpsertThatHasNothingToChangeIsStored(t *testing.T) {
	db := testenv.Postgres(t)
	db.Query(t, `CREATE EXTENSION vector; CREATE TABLE ids (id uuid PRIMARY KEY);
		CREATE TABLE input (id bigint PRIMARY KEY, price numeric(6, 2), code char(4), doc json, tags text[], at timestamptz(0), none int, v halfvec(2), serial serial);
		CREATE TRIGGER t BEFORE UPDATE ON input FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()`)
	const value = `{"price": 2.5, "code": "ab", "doc": {"b": 1, "a": 2}, "tags": ["x"], "at": "2024-01-01T00:00:00.4Z", "vector": [0.1, 2]}`
	c := open(t, db)
	c.Store(kv("1", value))
	version := db.Query(t, "SELECT xmin FROM input")
	c.Store(kv("1", value), kv("2", value))
	require.Equal(t, version, db.Query(t, "SELECT xmin FROM input WHERE id = 1"), "the trigger has skipped the update")

	onlyIDs := open(t, db, keys{"collection.mapping": "ids"})
	onlyIDs.Store(kv("a", `{}`))
	onlyIDs.Store(kv("a", `{}`))
}

func TestFullAnUpsertThatATriggerMakesItselfIsStored(t *testing.T) {
	db := testenv.Postgres(t)
	db.Query(t, `CREATE TABLE input (id text PRIMARY KEY, n int); INSERT INTO input VALUES ('a', 1);
		CREATE FUNCTION instead() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE input SET n = n + NEW.n WHERE id = NEW.id; RETURN NULL; END $$;
		CREATE TRIGGER t BEFORE INSERT ON input FOR EACH ROW EXECUTE FUNCTION instead()`)
	open(t, db).Store(kv("a", `{"n": 2}`))
	require.Equal(t, rows{{"3"}}, db.Query(t, "SELECT n FROM input"))
}

func TestFullARowThatAPolicyHidesIsNeverTakenForWrittenOrDeleted(t *testing.T) {
	role := fmt.Sprintf("vecsink_test_%x", rand.Uint64())
	admin := testenv.Postgres(t)
	admin.Query(t, "CREATE ROLE "+role)
	t.Cleanup(func() { admin.Query(t, "DROP ROLE "+role) })
	db := testenv.Postgres(t)
	create := func(policies string) {
		db.Query(t, "DROP TABLE IF EXISTS input; CREATE TABLE input (id text PRIMARY KEY, n int); INSERT INTO input VALUES ('hidden', 1), ('shown', 9); "+
			"GRANT ALL ON input TO "+role+"; ALTER TABLE input ENABLE ROW LEVEL SECURITY; "+policies)
	}
	asRole := keys{"connection.url": withParameter(t, db, "options", "-c role="+role)}
	const writes = "CREATE POLICY a ON input FOR INSERT WITH CHECK (true); CREATE POLICY w ON input FOR UPDATE USING (true); CREATE POLICY d ON input FOR DELETE USING (true); "
	const narrow = writes + "CREATE POLICY r ON input FOR SELECT USING (n > 5); "
	for _, policies := range []string{
		narrow,
		narrow + "CREATE POLICY others ON input FOR SELECT TO pg_monitor USING (true)",
		"CREATE POLICY everything ON input USING (n > 5)",
		"CREATE POLICY everything ON input USING (true); CREATE POLICY r ON input AS RESTRICTIVE FOR SELECT USING (n > 5)",
	} {
		create(policies)
		c := open(t, db, asRole)
		require.ErrorContains(t, c.Fail(connector.Fatal, kv("hidden", "")), "row security may be hiding it", policies)
		require.ErrorContains(t, c.Fail(connector.Fatal, kv("hidden", `{"n": 7}`)), "row-level security", policies)
		require.ErrorContains(t, c.Fail(connector.Fatal, kv("new", `{"n": 2}`)), "row-level security", policies)
		c.Store(kv("shown", ""), kv("new", `{"n": 8}`))
		require.Equal(t, rows{{"hidden", "1"}, {"new", "8"}}, db.Query(t, "SELECT id, n FROM input ORDER BY id"), policies)
	}

	create(narrow + "CREATE POLICY advised ON input FOR SELECT TO " + role + " USING (true)")
	open(t, db, asRole).Store(kv("hidden", ""), kv("never there", ""))
	require.Equal(t, rows{{"shown"}}, db.Query(t, "SELECT id FROM input"))
}
