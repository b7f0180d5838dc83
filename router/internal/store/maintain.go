package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/toolsift/toolsift/router/config"
)

const (
	maintenanceInterval = time.Second
	// pruneInterval is how often an idle store is checked for records that have aged.
	pruneInterval = time.Minute
	// busyPruneInterval is how often one that is being written is checked.
	busyPruneInterval = 5 * time.Second
)

// maintain does the work that is kept off the path of calls. Every process
// runs it, and each step is safe to do twice or at once.
func (s *Store) maintain(ctx context.Context) {
	var (
		summarisedSeq, prunedSeq int64
		pruned                   time.Time
		prunedBy                 config.Record
		failing                  bool
	)
	for pause(ctx, maintenanceInterval); ctx.Err() == nil; pause(ctx, maintenanceInterval) {
		seq, err := s.LastSeq(ctx)
		if err == nil {
			err = errors.Join(s.retireGone(ctx), s.expire(ctx, time.Now()))
		}
		keep, age := *s.retention.Load(), time.Since(pruned)
		if err == nil && (keep != prunedBy || age > pruneInterval || seq != prunedSeq && age > busyPruneInterval) {
			err = s.prune(ctx, keep)
			pruned, prunedBy, prunedSeq, summarisedSeq = time.Now(), keep, seq, -1
		}
		if err == nil && seq != summarisedSeq {
			err, summarisedSeq = errors.Join(s.summarise(ctx), s.flush(ctx)), seq
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("the store's upkeep failed, and will be tried again", "error", err)
		}
		failing = err != nil
	}
}

func (s *Store) flush(ctx context.Context) (err error) {
	if statement := s.writer.dialect.flush; statement != "" {
		_, err = s.db.ExecContext(ctx, statement)
	}
	return err
}

// prune removes the records beyond the retention, and the approvals that are spent.
func (s *Store) prune(ctx context.Context, keep config.Record) error {
	if keep.MaxAge > 0 || keep.MaxBytes > 0 {
		if err := s.pruneRecords(ctx, keep); err != nil {
			return err
		}
	}
	return s.write(ctx, func(t *tx) error { return t.pruneRest(time.Now().UnixNano()) })
}

func (s *Store) pruneRecords(ctx context.Context, keep config.Record) error {
	// Only blocks without a summary are costly to look at.
	if err := s.summarise(ctx); err != nil {
		return err
	}
	blocks, err := summaries(s.read(ctx))
	if err != nil {
		return err
	}
	oldest := int64(math.MinInt64)
	if keep.MaxAge > 0 {
		oldest = nanos(time.Now().Add(-keep.MaxAge))
	}
	cut, err := sizeCut(s.read(ctx), blocks, keep.MaxBytes)
	if err != nil {
		return err
	}
	for _, b := range blocks {
		if first, _ := b.bounds(); b.size > 0 && (b.earliest < oldest || first <= cut) {
			if err := s.write(ctx, func(t *tx) error { return t.pruneBlock(b, oldest, cut) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// sizeCut returns the newest seq that does not fit in maxBytes, or -1.
func sizeCut(q querier, blocks []summary, maxBytes int64) (int64, error) {
	room, cut := maxBytes, int64(-1)
	for _, b := range slices.Backward(blocks) {
		if maxBytes <= 0 || b.size <= room {
			room -= b.size
			continue
		}
		first, last := b.bounds()
		err := q.each(func(rows *sql.Rows) error {
			var seq, size int64
			err := rows.Scan(&seq, &size)
			if room -= size; room < 0 {
				cut = max(cut, seq)
			}
			return err
		}, `SELECT seq, size FROM records WHERE seq BETWEEN ? AND ? ORDER BY seq DESC`, first, last)
		return cut, err
	}
	return cut, nil
}

// pruneBlock takes one block a transaction, so that calls are never held up for long.
func (t *tx) pruneBlock(b summary, oldest, cut int64) error {
	if _, err := t.exec(`UPDATE topics SET version = (` + lastSeq + `) WHERE name = 'records'`); err != nil {
		return err
	}
	first, last := b.bounds()
	removed, err := t.exec(`DELETE FROM records WHERE seq BETWEEN ? AND ? AND (time < ? OR seq <= ?) AND status NOT IN ('running', 'waiting')`,
		first, last, oldest, cut)
	if err == nil && removed > 0 {
		_, err = t.exec(`DELETE FROM summaries WHERE block = ?`, b.block)
	}
	return err
}

// pruneRest keeps an approval, which holds a call's arguments, no longer than the call's record.
func (t *tx) pruneRest(now int64) error {
	if _, err := t.exec(`DELETE FROM summaries WHERE block < (SELECT min(seq) FROM records) / ?`, blockSeqs); err != nil {
		return err
	}
	// The oldest go first, so a look at those is enough.
	_, err := t.exec(`DELETE FROM approvals WHERE id IN (SELECT id FROM approvals ORDER BY id LIMIT 2000)
		AND expires < ? AND state NOT IN ('pending', 'approved') AND NOT EXISTS (SELECT 1 FROM records WHERE records.id = record_id)`, now)
	return err
}
