package pgvector

import (
	"fmt"

	"vecsink/connector"
)

// lacksPolicies is an expression for whether the user has no policy to see rows of the relation c, or none to delete them.
const lacksPolicies = `(SELECT count(DISTINCT needed) < 2 FROM pg_policy, unnest('{r,d}'::"char"[]) needed
	WHERE polrelid = c.oid AND polpermissive AND polcmd IN (needed, '*')
	AND EXISTS (SELECT FROM unnest(polroles) r WHERE r = 0 OR pg_has_role(r, 'USAGE')))`

// outcomeCheck ends a write. It gives the table's version and, after deletes, what may have stopped them, as
// PostgreSQL reports no error for a row that row security, a trigger or a rule keeps. A row that this
// transaction has changed instead, as a soft delete does, counts as deleted.
func (t *table) outcomeCheck(deletes []*row) (st statement) {
	if deletes == nil {
		return t.versionCheck()
	}
	kept := "EXISTS (SELECT FROM " + t.sql + " WHERE " + t.among(&st, deletes) + " AND age(xmin) > 0)"
	st.sql = "SELECT " + versionOf + ", CASE WHEN row_security_active(c.oid) AND (" + lacksPolicies + " OR " + kept + ") THEN 'policy' WHEN " + kept + " THEN 'trigger' END" +
		" FROM (SELECT to_regclass(" + st.text(t.sql) + ")::oid AS oid) c"
	return st
}

// judge returns the error for the row of an outcomeCheck.
func (t *table) judge(outcome [][]byte) error {
	switch {
	case string(outcome[0]) != t.version:
		return errChanged
	case len(outcome) == 1 || outcome[1] == nil:
		return nil
	case string(outcome[1]) == "policy":
		return connector.Fatal.Mark(fmt.Errorf("row security keeps the user from deleting rows of %s; give it policies for SELECT and DELETE that cover them, or BYPASSRLS", t.name))
	default:
		return connector.BadRecord.Mark(fmt.Errorf("a trigger or rule of %s has passed over the delete and left the row as it was; have it delete or update the row", t.name))
	}
}
