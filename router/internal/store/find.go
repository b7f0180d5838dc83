package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	defaultLimit = 100
	// listLimit is how many values go into one IN list.
	listLimit = 1000
)

// ErrCursor says that a Filter's Before did not come from Record.Cursor.
var ErrCursor = errors.New("not a place in the record")

// Filter picks records. Each field that is set must match exactly.
type Filter struct {
	Kind, Status, Server, Tool, Risk, Caller, Client, SearchID string
	// IDs, when not nil, holds the only records to consider.
	IDs []string
	// Since is inclusive and Until exclusive.
	Since, Until time.Time
	// Before is the Cursor of the last record of the page before.
	Before string
	// Limit is the size of a page. Zero means 100.
	Limit int
	// Brief leaves out each record's Result.
	Brief bool
}

// Matches reports whether a record passes the filter, leaving paging aside.
func (f *Filter) Matches(r *Record) bool {
	is := func(want, got string) bool { return want == "" || clean(want) == got }
	return is(f.Kind, r.Kind) && is(f.Status, r.Status) && is(f.Server, r.Server) && is(f.Tool, r.Tool) &&
		is(f.Risk, r.Risk) && is(f.Caller, r.Caller) && is(f.Client, r.Client) && is(f.SearchID, r.SearchID) &&
		(f.IDs == nil || slices.Contains(f.IDs, r.ID)) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until))
}

// position orders the record: by time, then by seq.
type position struct{ time, seq int64 }

func (p position) compare(o position) int {
	return cmp.Or(cmp.Compare(p.time, o.time), cmp.Compare(p.seq, o.seq))
}

func (r *Record) position() position { return position{r.Time.UnixNano(), r.Seq} }

// Cursor is the Filter.Before that gives the records older than this one.
func (r *Record) Cursor() string { return fmt.Sprintf("%d_%d", r.Time.UnixNano(), r.Seq) }

// nanos is UnixNano for a time that a user gave, which may lie outside its range.
func nanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }

// end is the position that all of a page's records come before.
func (f *Filter) end() (position, error) {
	end := position{math.MaxInt64, 0}
	if f.Before != "" {
		if _, err := fmt.Sscanf(f.Before, "%d_%d", &end.time, &end.seq); err != nil {
			return end, fmt.Errorf("%q is %w", f.Before, ErrCursor)
		}
	}
	if !f.Until.IsZero() && nanos(f.Until) <= end.time {
		end = position{nanos(f.Until), 0}
	}
	return end, nil
}

// Record returns the record with an ID, or ErrNotFound.
func (s *Store) Record(ctx context.Context, id string) (Record, error) {
	return one(s.read(ctx), scanRecord, selectRecords+"WHERE id = ?", id)
}

// LastSeq returns the Seq of the newest write.
func (s *Store) LastSeq(ctx context.Context) (int64, error) {
	return one(s.read(ctx), column[int64], lastSeq)
}

// Oldest returns the Time of the oldest record, or the zero time if there is none.
func (s *Store) Oldest(ctx context.Context) (oldest time.Time, err error) {
	err = s.snapshot(ctx, func(q querier) error {
		blocks, err := summaries(q)
		for _, b := range blocks {
			if earliest := time.Unix(0, b.earliest); b.size > 0 && (oldest.IsZero() || earliest.Before(oldest)) {
				oldest = earliest
			}
		}
		return err
	})
	return oldest, err
}

// Changes returns the records whose last write came after a Seq, in the order of those writes.
func (s *Store) Changes(ctx context.Context, afterSeq int64, limit int) ([]Record, error) {
	return all(s.read(ctx), scanRecord, selectRecords+"WHERE seq > ? ORDER BY seq LIMIT ?", afterSeq, pageSize(limit))
}

func pageSize(limit int) int {
	if limit <= 0 {
		return defaultLimit
	}
	return limit
}

// Records returns a page of the records that pass a filter, newest first.
func (s *Store) Records(ctx context.Context, f Filter) (page []Record, err error) {
	end, err := f.end()
	if err != nil {
		return nil, err
	}
	f.Limit = pageSize(f.Limit)
	err = s.snapshot(ctx, func(q querier) error {
		if ids := f.IDs; ids != nil {
			f.IDs = nil
			page, err = fetch(q, &f, end, "id", slices.Compact(slices.Sorted(slices.Values(ids))))
		} else {
			page, err = find(q, &f, end)
		}
		return err
	})
	return page[:min(len(page), f.Limit)], err
}

// fetch reads records by a column, and returns those that pass the filter, newest first.
func fetch[K any](q querier, f *Filter, end position, by string, keys []K) ([]Record, error) {
	var found []Record
	from := selectRecords
	if f.Brief {
		from = strings.Replace(from, "result FROM", "'' FROM", 1)
	}
	for chunk := range slices.Chunk(keys, listLimit) {
		args := make([]any, len(chunk))
		for i, key := range chunk {
			args[i] = key
		}
		records, err := all(q, scanRecord, from+"WHERE "+by+" IN "+marks(len(args)), args...)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(records, func(r Record) bool { return !f.Matches(&r) || r.position().compare(end) >= 0 })...)
	}
	slices.SortFunc(found, func(a, b Record) int { return b.position().compare(a.position()) })
	return found, nil
}

// find takes candidates from the summaries and checks them against the records,
// going round again if a checksum let a wrong one through.
func find(q querier, f *Filter, end position) ([]Record, error) {
	blocks, err := summaries(q)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(blocks, func(a, b summary) int { return cmp.Compare(b.latest, a.latest) })
	var page []Record
	for len(page) < f.Limit {
		positions, err := candidates(q, blocks, f, end)
		if err != nil {
			return nil, err
		}
		seqs := make([]int64, len(positions))
		for i, p := range positions {
			seqs[i] = p.seq
		}
		records, err := fetch(q, f, end, "seq", seqs)
		if page = append(page, records...); err != nil || len(positions) < f.Limit {
			return page, err
		}
		end = positions[len(positions)-1]
	}
	return page, nil
}

// candidates returns the newest f.Limit positions before end whose entries
// pass the filter. The blocks come by their latest time, newest first.
func candidates(q querier, blocks []summary, f *Filter, end position) ([]position, error) {
	var best []position
	passes, since := f.sieve(), nanos(f.Since)
	trim := func() {
		slices.SortFunc(best, func(a, b position) int { return b.compare(a) })
		if len(best) >= f.Limit {
			best = best[:f.Limit]
			since = best[f.Limit-1].time
		}
	}
	// Most pages lie in the newest block or two, so each read takes twice as many as the last.
	for width := 1; len(blocks) > 0 && blocks[0].latest >= since; width *= 2 {
		var next []summary
		for ; len(blocks) > 0 && blocks[0].latest >= since && len(next) < width; blocks = blocks[1:] {
			if blocks[0].earliest <= end.time {
				next = append(next, blocks[0])
			}
		}
		err := scanBlocks(q, next, func(block int64, entries []byte) {
			for ; len(entries) >= entryBytes; entries = entries[entryBytes:] {
				if e := entry(entries); passes(e) && e.time() >= since {
					if p := (position{e.time(), e.seq(block)}); p.compare(end) < 0 {
						best = append(best, p)
					}
				}
			}
			if len(best)/2 > f.Limit {
				trim()
			}
		})
		if err != nil {
			return nil, err
		}
		trim()
	}
	return best, nil
}

// sieve returns a test that passes the entry of every record that matches, and few others.
func (f *Filter) sieve() func(entry) bool {
	type field struct {
		at          int
		mask, value uint32
	}
	var fields []field
	add := func(want string, at int, mask, value uint32) {
		if want != "" {
			fields = append(fields, field{at, mask, value & mask})
		}
	}
	for at, want := range map[int]string{atTool: f.Tool, atSearchID: f.SearchID, atClient: f.Client, atServer: f.Server, atCaller: f.Caller} {
		add(want, at, math.MaxUint32, checksum(clean(want)))
	}
	add(f.Status, atStatus, math.MaxUint8, uint32(code(Statuses(), f.Status)))
	add(f.Kind, atKind, math.MaxUint8, uint32(code(Kinds(), f.Kind)))
	add(f.Risk, atRisk, math.MaxUint8, uint32(code(Risks(), f.Risk)))
	return func(e entry) bool {
		for _, field := range fields {
			if e.word(field.at)&field.mask != field.value {
				return false
			}
		}
		return true
	}
}
