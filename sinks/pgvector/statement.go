package pgvector

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"vecsink/connector"
)

// A statement is SQL with its parameters. Statements are never prepared by name, so they work through a pooler
// such as PgBouncer. Results come as text.
type statement struct {
	sql     string
	params  [][]byte
	formats []int16
}

// text adds a parameter, and returns its placeholder.
func (st *statement) text(value string) string {
	return st.add(append([]byte{}, value...), pgx.TextFormatCode)
}

func (st *statement) binary(value []byte) string { return st.add(value, pgx.BinaryFormatCode) }

func (st *statement) add(value []byte, format int16) string {
	st.params = append(st.params, value)
	st.formats = append(st.formats, format)
	return "$" + strconv.Itoa(len(st.params))
}

// quote is the only way in which a name gets into SQL.
func quote(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// send runs the statements in one round trip, and returns a result for each.
func send(ctx context.Context, conn *pgconn.PgConn, statements ...statement) ([]*pgconn.Result, error) {
	var batch pgconn.Batch
	for _, st := range statements {
		batch.ExecParams(st.sql, st.params, nil, st.formats, nil)
	}
	results, err := conn.ExecBatch(ctx, &batch).ReadAll()
	if err != nil {
		return nil, classify(err)
	}
	return results, nil
}

// lastRows returns the rows of the last statement.
func lastRows(results []*pgconn.Result) [][][]byte { return results[len(results)-1].Rows }

func (s *sink) withConnection(ctx context.Context, use func(context.Context, *pgconn.PgConn) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	conn, err := connections.acquire(ctx, s.client)
	if err != nil {
		return connector.Finished(classify(err))
	}
	readOnly := false
	defer func() { connections.release(conn, readOnly) }()
	err = use(ctx, conn.PgConn)
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	readOnly = answered && refusal.Code == "25006"
	return err
}

// query runs statements that change nothing, as one transaction, and returns the rows of the last.
func (s *sink) query(ctx context.Context, statements ...statement) (rows [][][]byte, err error) {
	err = s.withConnection(ctx, func(ctx context.Context, conn *pgconn.PgConn) error {
		results, err := send(ctx, conn, append([]statement{limits(ctx)}, statements...)...)
		if err == nil {
			rows = lastRows(results)
		}
		return err
	})
	return rows, connector.Finished(err)
}

// limits returns a statement that makes the server end the transaction at the deadline too. So a transaction
// that was abandoned, or whose worker is frozen, does not keep its locks.
func limits(ctx context.Context) (st statement) {
	deadline, _ := ctx.Deadline()
	left := st.text(strconv.FormatInt(min(max(time.Until(deadline).Milliseconds(), 1), 1<<31-1), 10))
	st.sql = "SELECT set_config('statement_timeout', " + left + ", true), set_config('idle_in_transaction_session_timeout', " + left + ", true)"
	return st
}

// A runner is [send] within a transaction.
type runner func(...statement) ([]*pgconn.Result, error)

// transact runs change in a transaction. COMMIT is sent separately, once the server has answered the rest, so
// a request that was delayed past its deadline never takes effect.
func (s *sink) transact(ctx context.Context, change func(run runner) error) error {
	return s.withConnection(ctx, func(ctx context.Context, conn *pgconn.PgConn) error {
		start := []statement{{sql: "BEGIN ISOLATION LEVEL READ COMMITTED"}, limits(ctx)}
		err := change(func(statements ...statement) ([]*pgconn.Result, error) {
			results, err := send(ctx, conn, append(start, statements...)...)
			start = nil
			if err != nil {
				return nil, err
			}
			return results[len(results)-len(statements):], nil
		})
		if err != nil {
			_, _ = send(ctx, conn, statement{sql: "ROLLBACK"}) // otherwise the connection is closed
			return connector.Finished(err)
		}
		_, err = send(ctx, conn, statement{sql: "COMMIT"})
		return err
	})
}
