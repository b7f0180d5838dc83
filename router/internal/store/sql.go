package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pressly/goose/v3"
)

// dialect is how one database spells what the shared queries need.
type dialect struct {
	name  string
	goose goose.Dialect
	// place names the store in errors, without credentials. remedy follows a failure to open it.
	place, remedy string
	// begin starts a transaction that excludes every other writer.
	begin []string
	// notify, if any, wakes the other processes at commit.
	notify string
	// flush, if any, does in the background what a commit would otherwise stop for.
	flush string
	// insertRows is how many records are worth writing with one statement.
	insertRows int
	// remote says that a statement can hang, and that placeholders are numbered.
	remote bool
}

func (d *dialect) spell(query string) string {
	if !d.remote {
		return query
	}
	var out strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			out.WriteString("$" + strconv.Itoa(i))
		}
		out.WriteString(part)
	}
	return out.String()
}

// querier runs a query on the pool, in a snapshot or in a write.
type querier func(query string, args ...any) (*sql.Rows, error)

// read queries the latest committed state.
func (s *Store) read(ctx context.Context) querier {
	return func(query string, args ...any) (*sql.Rows, error) {
		return s.db.QueryContext(ctx, s.writer.dialect.spell(query), cleanAll(args)...)
	}
}

// snapshot runs f on one unchanging state of the store.
func (s *Store) snapshot(ctx context.Context, f func(querier) error) error {
	t, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return err
	}
	defer t.Rollback() //nolint:errcheck // nothing was written
	return f(func(query string, args ...any) (*sql.Rows, error) {
		return t.QueryContext(ctx, s.writer.dialect.spell(query), cleanAll(args)...)
	})
}

func (q querier) each(visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// all returns a query's rows, each read by scan.
func all[T any](q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	var list []T
	err := q.each(func(rows *sql.Rows) error {
		list = append(list, *new(T))
		return scan(rows, &list[len(list)-1])
	}, query, args...)
	return list, err
}

// one returns a query's first row, or ErrNotFound.
func one[T any](q querier, scan func(*sql.Rows, *T) error, query string, args ...any) (T, error) {
	list, err := all(q, scan, query, args...)
	if err == nil && len(list) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return *new(T), err
	}
	return list[0], nil
}

// column reads a row of one column.
func column[T any](rows *sql.Rows, value *T) error { return rows.Scan(value) }

// marks returns n placeholders in parentheses.
func marks(n int) string { return "(?" + strings.Repeat(",?", n-1) + ")" }

// instant scans a stored time.
type instant time.Time

func (t *instant) Scan(value any) error {
	var nanos sql.NullInt64
	err := nanos.Scan(value)
	*t = instant(time.Unix(0, nanos.Int64))
	return err
}

// clean replaces what PostgreSQL refuses in text and SQLite cuts text at: NULs and invalid UTF-8.
func clean(text string) string {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return strings.ReplaceAll(text, "\x00", "\uFFFD")
}

func cleanAll(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			if cleaned := clean(text); cleaned != text {
				args[i] = cleaned
			}
		}
	}
	return args
}
