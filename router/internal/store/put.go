package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	batchRows = 512
	// backlogBytes bounds the records that wait in memory for a store that is away.
	backlogBytes  = 64 << 20
	retryInterval = 250 * time.Millisecond
)

// Put writes a record, in place of any with its ID, and returns once it is
// committed. It fills in an empty ID or Time. Concurrent Puts share a commit.
//
// After an error the record may yet be written: one that is not running is
// retried as by PutLater, so that an outcome survives the store's absence.
func (s *Store) Put(ctx context.Context, r *Record) error {
	done := make(chan error, 1)
	if err := s.queue.add(r, done); err != nil {
		return err
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// PutLater is Put without the wait. Writes keep their order, are retried while
// the store is away, and are flushed by Close.
func (s *Store) PutLater(r Record) {
	if err := s.queue.add(&r, nil); errors.Is(err, ErrClosed) {
		s.log.Error("a record is lost", "id", r.ID, "error", err)
	}
}

type queued struct {
	row
	// done is nil when nobody waits.
	done chan<- error
}

// queue holds the records that await their commit.
type queue struct {
	wake, stopped chan struct{}

	mu      sync.Mutex
	waiting []queued
	// running holds the IDs of the records that were last put as running.
	running map[string]bool
	bytes   int
	dropped int
	closed  bool
	err     error
}

func (q *queue) init() {
	q.wake, q.stopped, q.running = make(chan struct{}, 1), make(chan struct{}), map[string]bool{}
}

func (q *queue) add(r *Record, done chan<- error) error {
	if r.ID == "" {
		r.ID = NewID()
	}
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	item := queued{r.row(), done}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return ErrClosed
	}
	if q.bytes > backlogBytes && (done == nil || q.err != nil) {
		q.dropped++
		return cmp.Or(q.err, errors.New("the store is too far behind"))
	}
	if item.running {
		q.running[r.ID] = true
	} else {
		delete(q.running, r.ID)
	}
	q.waiting = append(q.waiting, item)
	q.bytes += item.size
	signal(q.wake)
	return nil
}

// next returns the oldest records, which stay queued until they are settled.
func (q *queue) next() (batch []queued, closed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting[:min(len(q.waiting), batchRows)], q.closed
}

// settle answers those who wait for the first n records, or after an error for any.
func (q *queue) settle(n int, err error) (dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err = err; err != nil {
		n = len(q.waiting)
	}
	var kept []queued
	for _, item := range q.waiting[:n] {
		if item.done != nil {
			item.done <- err
		}
		if err == nil || item.running && item.done != nil {
			q.bytes -= item.size
		} else {
			kept = append(kept, queued{row: item.row})
		}
	}
	clear(q.waiting[:n])
	if err != nil {
		q.waiting = kept
		return 0
	}
	q.waiting = q.waiting[n:]
	dropped, q.dropped = q.dropped, 0
	return dropped
}

// failure is the error of the last commit, while records remain that it left unwritten.
func (q *queue) failure() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		return nil
	}
	return q.err
}

func (q *queue) close() error {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	signal(q.wake)
	<-q.stopped
	if err := q.failure(); err != nil {
		return fmt.Errorf("%d records are lost: %w", len(q.waiting)+q.dropped, err)
	}
	return nil
}

// commitQueued writes all that gathered during the commit before, and never waits for more.
func (s *Store) commitQueued() {
	q := &s.queue
	defer close(q.stopped)
	failing := false
	for {
		// Callers that are ready to run join this commit. With none, it costs nothing.
		runtime.Gosched()
		batch, closed := q.next()
		if len(batch) == 0 {
			if closed {
				return
			}
			<-q.wake
			continue
		}
		err := s.write(context.Background(), func(t *tx) error { return t.putRows(s.instance, latest(batch)) })
		if dropped := q.settle(len(batch), err); dropped > 0 {
			s.log.Error("records were lost while the store was behind", "count", dropped)
		}
		switch {
		case err != nil && !failing:
			s.log.Error("the store cannot be written; calls are refused until it can", "error", err)
		case err == nil && failing:
			s.log.Info("the store can be written again")
		}
		if failing = err != nil; failing {
			if closed {
				return
			}
			select {
			case <-q.wake:
			case <-time.After(retryInterval):
			}
		}
	}
}

// latest keeps the last write of each record, since one statement cannot write a row twice.
func latest(batch []queued) []row {
	rows := make([]row, 0, len(batch))
	seen := make(map[string]bool, len(batch))
	for _, item := range slices.Backward(batch) {
		if !seen[item.id] {
			seen[item.id] = true
			rows = append(rows, item.row)
		}
	}
	slices.Reverse(rows)
	return rows
}

// lastSeq never falls: retention leaves the last value in topics before it deletes.
const lastSeq = `SELECT CASE WHEN top > version THEN top ELSE version END
	FROM (SELECT max(seq) AS top FROM records) AS newest, topics WHERE name = 'records'`

func (t *tx) putRows(instance int64, rows []row) error {
	seq, err := one(t.query, column[int64], lastSeq)
	if err != nil {
		return err
	}
	t.touch(Records)
	var args []any
	for chunk := range slices.Chunk(rows, t.writer.dialect.insertRows) {
		args = args[:0]
		for _, r := range chunk {
			seq++
			args = append(append(args, seq, instance, int64(r.size)), r.values...)
			if !r.deadline.IsZero() {
				if err := t.setDeadline(r.id, r.deadline); err != nil {
					return err
				}
			}
		}
		if _, err := t.exec(t.writer.upsert(len(chunk)), args...); err != nil {
			return err
		}
	}
	return nil
}

// upsert returns the statement that writes n records.
func (w *writer) upsert(n int) string {
	for len(w.upserts) < n {
		columns := strings.Split("seq, instance, size, "+recordColumns, ", ")
		var updates []string
		for _, name := range columns {
			if name != "id" {
				updates = append(updates, name+" = excluded."+name)
			}
		}
		values := slices.Repeat([]string{marks(len(columns))}, len(w.upserts)+1)
		w.upserts = append(w.upserts, fmt.Sprintf("INSERT INTO records (%s) VALUES %s ON CONFLICT (id) DO UPDATE SET %s",
			strings.Join(columns, ", "), strings.Join(values, ", "), strings.Join(updates, ", ")))
	}
	return w.upserts[n-1]
}

// closeRecord finishes a record for its writer, if it still has the status from.
func (t *tx) closeRecord(id, from, to, reason string) error {
	r, err := one(t.query, scanRecord, selectRecords+"WHERE id = ? AND status = ?", id, from)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	r.Status, r.Error = to, reason
	return t.putRows(0, []row{r.row()})
}
