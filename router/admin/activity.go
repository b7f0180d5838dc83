package admin

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/toolsift/toolsift/router/internal/fulltext"
	"github.com/toolsift/toolsift/router/internal/store"
)

// Filter picks records, and a page of them. Each field that is set must match exactly.
type Filter struct {
	Kind, Status, Server, Tool, Risk, Caller, SearchID string
	// IDs, when not nil, holds the only records to consider.
	IDs []string
	// Since is inclusive and Until exclusive.
	Since, Until time.Time
	// Before is the Older of the page before.
	Before string
	// Limit is the size of a page. Zero means 100.
	Limit int
	// Brief leaves out each record's Result.
	Brief bool
}

func (f Filter) forStore() store.Filter {
	return store.Filter{
		Kind: f.Kind, Status: f.Status, Server: f.Server, Tool: f.Tool, Risk: f.Risk, Caller: f.Caller, SearchID: f.SearchID,
		IDs: f.IDs, Since: f.Since, Until: f.Until, Before: f.Before, Brief: f.Brief,
		Limit: cmp.Or(min(max(f.Limit, 0), math.MaxInt32-1), 100),
	}
}

// Page is some records, newest first, and the way to the older ones.
type Page struct {
	Records []Record
	// Older is the Filter.Before that goes on from here. It is empty at the end.
	Older string
	// Reached is set on a page of FindRecords that ran out of time before it was full: the time of the last record read.
	Reached time.Time
}

// Record returns one record, or ErrNotFound.
func (s *Store) Record(ctx context.Context, id string) (Record, error) {
	r, err := s.store.Record(ctx, id)
	return recordOf(r), err
}

// Records returns a page of the records that pass a filter.
func (s *Store) Records(ctx context.Context, f Filter) (Page, error) { return s.find(ctx, nil, "", f) }

// FindRecords is Records for those whose names, query, arguments or error hold
// every word of a text, if one is given. In a process without the full-text index
// a page may end early, with no record at all; go on for as long as it has Older.
func (a *Admin) FindRecords(ctx context.Context, text string, f Filter) (Page, error) {
	return a.find(ctx, a.index(), text, f)
}

func (s *Store) find(ctx context.Context, index *fulltext.Index, text string, f Filter) (Page, error) {
	page, err := fulltext.Search(ctx, s.store, index, text, f.forStore())
	return Page{Records: convert(page.Records, recordOf), Older: page.Older, Reached: page.Reached}, err
}

// LastSeq returns the Seq of the newest write. Read it before Records, and Follow from it, to miss nothing.
func (s *Store) LastSeq(ctx context.Context) (int64, error) { return s.store.LastSeq(ctx) }

// Follow visits each record that any process writes after a Seq, in order, until
// ctx ends or visit fails. It skips those that fail the filter, whose Before, Limit and
// Brief play no part. A call may come twice: unfinished, then finished. If the store
// goes away, Follow waits for it and goes on where it was.
func (s *Store) Follow(ctx context.Context, afterSeq int64, f Filter, visit func(Record) error) error {
	const page = 500
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	written, wanted := s.store.Watch(ctx, store.Records), f.forStore()
	for {
		records, err := s.store.Changes(ctx, afterSeq, page)
		var retry <-chan time.Time
		if err != nil {
			records, retry = nil, time.After(time.Second)
		}
		for _, r := range records {
			if afterSeq = r.Seq; !wanted.Matches(&r) {
				continue
			}
			if err := visit(recordOf(r)); err != nil {
				return err
			}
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
