package admin

import (
	"context"
	"time"

	"github.com/toolsift/toolsift/router/internal/store"
)

type (
	// Record is one search, describe or call.
	Record = store.Record
	// Filter picks records, and a page of them.
	Filter = store.Filter
	// Stats is the activity of a span of time.
	Stats = store.Stats
)

// Kinds lists the values of Record.Kind.
func Kinds() []string { return store.Kinds() }

// Statuses lists the values of Record.Status.
func Statuses() []string { return store.Statuses() }

// Risks lists the values of Record.Risk.
func Risks() []string { return store.Risks() }

// Record returns one record, or ErrNotFound.
func (a *Admin) Record(ctx context.Context, id string) (Record, error) {
	return a.store.Record(ctx, id)
}

// Records returns a page of the records that pass a filter, newest first.
func (a *Admin) Records(ctx context.Context, f Filter) ([]Record, error) {
	return a.store.Records(ctx, f)
}

// Stats sums up the records from since to just before until, in 1 to 1,000 buckets.
func (a *Admin) Stats(ctx context.Context, since, until time.Time, buckets int) (Stats, error) {
	return a.store.Stats(ctx, since, until, buckets)
}

// LastSeq returns the Seq of the newest write. Read it before Records, and Follow from it, to miss nothing.
func (a *Admin) LastSeq(ctx context.Context) (int64, error) { return a.store.LastSeq(ctx) }

// Follow visits each record that any process writes after a Seq, in order, until
// ctx ends or visit fails. A call may come twice: unfinished, then finished. If
// the store goes away, Follow waits for it and goes on where it was.
func (a *Admin) Follow(ctx context.Context, afterSeq int64, visit func(Record) error) error {
	const page = 500
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	written := a.store.Watch(ctx, store.Records)
	for {
		records, err := a.store.Changes(ctx, afterSeq, page)
		var retry <-chan time.Time
		if err != nil {
			records, retry = nil, time.After(time.Second)
		}
		for _, r := range records {
			if err := visit(r); err != nil {
				return err
			}
			afterSeq = r.Seq
		}
		if len(records) == page {
			continue
		}
		select {
		case <-written:
		case <-retry:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
