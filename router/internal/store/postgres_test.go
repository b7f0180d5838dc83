//go:build hosts

package store

import (
	"strings"
	"testing"

	"github.com/toolsift/toolsift/router/internal/testpostgres"
)

func TestHostPostgres(t *testing.T) {
	server := testpostgres.New(t)
	runSuite(t, func(t *testing.T) Options { return Options{Address: server.Database(t)} })
}

func TestHostPostgresRestart(t *testing.T) {
	server, ctx := testpostgres.New(t), t.Context()
	o := Options{Address: server.Database(t)}
	s, other := open(t, o), open(t, o)
	wake := other.Watch(ctx, Tokens)
	check(t, s.Put(ctx, &Record{ID: "long", Status: StatusRunning}))
	check(t, s.Put(ctx, &Record{ID: "ends meanwhile", Status: StatusRunning}))

	server.Stop()
	if err := s.Put(ctx, &Record{ID: "refused", Status: StatusRunning}); err == nil || !strings.Contains(err.Error(), "cannot be written") {
		t.Errorf("Put without a database: %v", err)
	}
	if s.Put(ctx, &Record{ID: "ends meanwhile", Status: StatusOK}) == nil || s.Ping(ctx) == nil {
		t.Error("a store without a database reports no error")
	}
	if _, err := Open(ctx, Options{Address: strings.Replace(o.Address, "@", ":hunter2@", 1)}); err == nil ||
		!strings.Contains(err.Error(), "check that PostgreSQL is running") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Open without a database: %v", err)
	}

	server.Start()
	must(s.CreateToken(ctx, "ci", ""))
	woken(t, wake)
	check(t, s.Put(ctx, &Record{}))
	wantStatus(t, s, "ends meanwhile", StatusOK)
	wantError(t, "the refused call", failure(s.Record(ctx, "refused")), ErrNotFound)
	eventually(t, "the dead can be told", func() bool { gone, _ := other.backend.gone(ctx, 1); return gone })
	check(t, other.retireGone(ctx))
	wantStatus(t, s, "long", StatusRunning)
}

func BenchmarkPostgres(b *testing.B) {
	server := testpostgres.New(b)
	benchmarkCalls(b, func() Options { return Options{Address: server.Database(b)} })
	benchmarkReads(b, Options{Address: server.Database(b)})
}
