package pgvector

import (
	"fmt"
	"strconv"
	"strings"

	"vecsink/connector"
)

// PostgreSQL reports no error for a row that a trigger, a rule or row security leaves as it was.
// The checks in this file notice that before the transaction commits.

// usersPolicies selects from the policies of the relation c that apply to the user.
const usersPolicies = `FROM pg_policy WHERE polrelid = c.oid AND EXISTS (SELECT FROM unnest(polroles) r WHERE r = 0 OR pg_has_role(r, 'USAGE'))`

// lacksPolicies is true if no policy lets the user see rows of c, or none lets it delete them.
const lacksPolicies = `(NOT EXISTS (SELECT ` + usersPolicies + ` AND polpermissive AND polcmd IN ('r', '*'))
	OR NOT EXISTS (SELECT ` + usersPolicies + ` AND polpermissive AND polcmd IN ('d', '*')))`

// mayHideRows is true unless a policy shows the user every row of c, and no restrictive policy narrows that.
const mayHideRows = `(NOT EXISTS (SELECT ` + usersPolicies + ` AND polpermissive AND polcmd IN ('r', '*') AND pg_get_expr(polqual, polrelid) = 'true')
	OR EXISTS (SELECT ` + usersPolicies + ` AND NOT polpermissive AND polcmd IN ('r', '*') AND pg_get_expr(polqual, polrelid) <> 'true'))`

// deleteCheck runs after a delete of the rows. Its result is for [table.checkDeleted].
func (t *table) deleteCheck(rows []*row) (st statement) {
	remaining := "SELECT count(*) AS visible, count(*) FILTER (WHERE age(xmin) > 0) AS untouched FROM " + t.sql + " WHERE " + t.among(&st, rows)
	st.sql = "SELECT visible, untouched, secured, CASE WHEN secured THEN " + lacksPolicies + " END, CASE WHEN secured THEN " + mayHideRows + " END" +
		" FROM (" + remaining + ") remaining, (SELECT oid, row_security_active(oid) AS secured FROM pg_class WHERE oid = to_regclass(" + st.text(t.sql) + ")) c"
	return st
}

// checkDeleted returns an error unless each row that was sent is certainly gone. A row that the
// transaction has updated instead, as a soft delete does, counts as deleted.
func (t *table) checkDeleted(sent, deleted int64, check [][]byte) error {
	visible, _ := strconv.ParseInt(string(check[0]), 10, 64)
	untouched := string(check[1]) != "0"
	secured, forbidden, mayHide := string(check[2]) == "t", string(check[3]) == "t", string(check[4]) == "t"
	switch {
	case forbidden || secured && untouched:
		return connector.Fatal.Mark(fmt.Errorf("row security keeps the user from deleting rows of %s; give it policies for SELECT and DELETE that cover them, or BYPASSRLS", t.name))
	case untouched:
		return connector.BadRecord.Mark(fmt.Errorf("a trigger or rule of %s has skipped the delete and left the row as it was; have it delete or update the row", t.name))
	case mayHide && deleted+visible < sent:
		return connector.Fatal.Mark(fmt.Errorf("a delete found no row in %s, and row security may be hiding it from the user; "+
			"give the user a policy FOR SELECT USING (true) that no restrictive policy narrows, or BYPASSRLS", t.name))
	default:
		return nil
	}
}

// checkUpserted is for an upsert that has affected fewer rows than it was sent. That is harmless
// if the others were already as sent, as with suppress_redundant_updates_trigger, or if a
// trigger has written them itself.
func (t *table) checkUpserted(run runner, rows []*row) error {
	var st statement
	columns, cells, source := t.sent(&st, rows)
	var sameID string
	equal := make([]string, len(columns))
	for i, c := range columns {
		stored := "stored." + quote(c.Name)
		if c == t.id {
			sameID = stored + " = " + cells[i]
		}
		// As text, because json and some other types have no equality.
		equal[i] = stored + "::text IS NOT DISTINCT FROM " + cells[i] + "::" + c.Declared + "::text"
	}
	st.sql = "SELECT FROM " + source + " WHERE NOT EXISTS (SELECT FROM " + t.sql + " stored WHERE " + sameID +
		" AND (age(stored.xmin) <= 0 OR " + strings.Join(equal, " AND ") + ")) LIMIT 1"
	results, err := run(st)
	if err != nil || len(results[0].Rows) == 0 {
		return err
	}
	return connector.BadRecord.Mark(fmt.Errorf("a trigger of %s has skipped the insert or update, so the table lacks the record; have the trigger return the row", t.name))
}
