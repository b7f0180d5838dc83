// Package store keeps what outlives a process and what processes share: the
// record of activity, approvals, pins and tokens. It runs on a SQLite file or on
// PostgreSQL, and any number of processes may have the same store open.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolsift/toolsift/router/config"
)

var (
	// ErrNotFound says that the thing asked for is not in the store, or has expired.
	ErrNotFound = errors.New("not found")
	// ErrClosed is the answer to a write after Close.
	ErrClosed = errors.New("the store is closed")

	errAbsent = errors.New("there is no store")
)

const openConnections, idleConnections = 10, 4

// Options say where a store is and what it keeps.
type Options struct {
	DataDir string
	// Address is a postgres:// URL. Empty means a SQLite file in DataDir.
	Address string
	// MustExist refuses to make a store where there is none.
	MustExist bool
	// Retention bounds the record. A zero MaxAge or MaxBytes removes nothing.
	Retention config.Record
	Logger    *slog.Logger
}

// Store is an open store. It is safe for concurrent use.
type Store struct {
	backend backend
	db      *sql.DB
	log     *slog.Logger
	id      string
	// instance names this opening of the store in the records that it writes.
	instance  int64
	announced atomic.Pointer[Instance]
	retention atomic.Pointer[config.Record]

	writer   writer
	queue    queue
	watchers watchers

	stop       context.CancelFunc
	background sync.WaitGroup
	closing    sync.Once
}

// backend is what differs between SQLite and PostgreSQL.
type backend interface {
	dialect() dialect
	// exists reports whether the store has been made. It makes nothing.
	exists(ctx context.Context) (bool, error)
	// exclusively runs f while no other process does.
	exclusively(ctx context.Context, f func() error) error
	// join makes this instance alive to other processes, until close or death.
	join(ctx context.Context, instance int64) error
	// gone reports whether an instance has ended for certain.
	gone(ctx context.Context, instance int64) (bool, error)
	// await returns when another process may have written.
	await(ctx context.Context)
	close()
}

// Open opens a store, making it or bringing its format up to date as needed.
func Open(ctx context.Context, o Options) (*Store, error) {
	s := &Store{log: o.Logger, instance: newInstanceID()}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	var err error
	if o.Address == "" {
		s.backend, s.db, err = openSQLite(o.DataDir, !o.MustExist)
	} else {
		s.backend, s.db, err = openPostgres(o.Address)
	}
	if err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(openConnections)
	s.db.SetMaxIdleConns(idleConnections)
	s.writer.init(s.db, s.backend.dialect())
	s.queue.init()
	s.SetRetention(o.Retention)
	if err := s.start(ctx, o.MustExist); err != nil {
		s.release()
		d := s.backend.dialect()
		if errors.Is(err, errAbsent) {
			return nil, fmt.Errorf("%w at %s; give the relay's --data-dir or --store, or start a relay to make one", err, d.place)
		}
		if errors.Is(err, errNewer) || ctx.Err() != nil {
			return nil, fmt.Errorf("store %s: %w", d.place, err)
		}
		if inner, ok := errors.AsType[*unwritable](err); ok {
			err = inner.cause
		}
		return nil, fmt.Errorf("store %s: %s; %s", d.place, brief(err), d.remedy)
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, mustExist bool) error {
	if mustExist {
		if found, err := s.backend.exists(ctx); err != nil || !found {
			return cmp.Or(err, errAbsent)
		}
	}
	err := s.backend.exclusively(ctx, func() error {
		if err := s.migrate(ctx); err != nil {
			return err
		}
		return s.identify(ctx)
	})
	if err != nil {
		return err
	}
	if err := s.backend.join(ctx, s.instance); err != nil {
		return err
	}
	if err := s.Announce(ctx, Instance{}); err != nil {
		return err
	}
	// A command that reads once must not show a dead process's calls as running.
	if err := errors.Join(s.retireGone(ctx), s.expire(ctx, time.Now())); err != nil {
		return err
	}
	versions, err := s.versions(ctx)
	if err != nil {
		return err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go s.commitQueued()
	s.background.Go(func() { s.followTopics(ctx, versions) })
	s.background.Go(func() { s.maintain(ctx) })
	return nil
}

func (s *Store) identify(ctx context.Context) error {
	id, err := s.Value(ctx, "store", "id")
	if errors.Is(err, ErrNotFound) {
		id = []byte(NewID())
		err = s.SetValue(ctx, "store", "id", id)
	}
	s.id = string(id)
	return err
}

// ID tells this store from every other, and from one made later in its place.
func (s *Store) ID() string { return s.id }

// Close writes the records that are still queued and closes the store.
func (s *Store) Close() (err error) {
	s.closing.Do(func() {
		s.stop()
		s.background.Wait()
		// Should the instance be left behind, another process retires it.
		if err = s.queue.close(); err == nil && len(s.queue.running) > 0 {
			_ = s.retire(context.Background(), s.instance)
		} else if err == nil {
			_ = s.exec(context.Background(), forgetInstance, s.instance)
		}
		s.release()
	})
	return err
}

func (s *Store) release() {
	s.writer.close()
	s.db.Close()
	s.backend.close()
}

// Ping reports whether the store can be written now.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.write(ctx, func(*tx) error { return nil }); err != nil {
		return err
	}
	return s.queue.failure()
}

// SetRetention replaces the bounds of the record.
func (s *Store) SetRetention(r config.Record) { s.retention.Store(&r) }
