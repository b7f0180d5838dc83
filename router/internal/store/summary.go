package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
)

// An index for each filter would multiply the cost of a call. Instead, records
// fall by seq into blocks, and each full block gets a summary in the background:
// a few bytes a record, enough to filter and count by. Summaries are only a
// cache. A trigger drops one when its block changes, and a reader who misses
// one makes it from the records.

// blockSeqs is the width of a block. The migrations' trigger repeats it.
const blockSeqs = 2048

// entry is a record within a summary. Its layout is part of the stored format.
type entry []byte

// The places of an entry's fields. Text is kept as a checksum of four bytes.
const (
	atTime      = 0  // 8 bytes
	atSeq       = 8  // 2 bytes, within the block
	atKind      = 10 // 1 byte, by code
	atStatus    = 11 // 1 byte, by code
	atConfident = 12 // 1 byte
	atRisk      = 13 // 1 byte, by code
	atCaller    = 14
	atClient    = 18
	atServer    = 22
	atTool      = 26
	atSearchID  = 30
	atQuery     = 34
	atMicros    = 38
	atBytes     = 42
	entryBytes  = 46
)

func (e entry) time() int64        { return int64(binary.LittleEndian.Uint64(e[atTime:])) }
func (e entry) word(at int) uint32 { return binary.LittleEndian.Uint32(e[at:]) }

func (e entry) seq(block int64) int64 {
	return block*blockSeqs + int64(binary.LittleEndian.Uint16(e[atSeq:]))
}

func checksum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// code is 0 for no name, a name's place in a list from 2, or 1 for a name that is not in it.
func code(names []string, name string) byte {
	if name == "" {
		return 0
	}
	return byte(slices.Index(names, name) + 2)
}

func appendEntry(to []byte, r *Record) []byte {
	to = binary.LittleEndian.AppendUint64(to, uint64(r.Time.UnixNano()))
	to = binary.LittleEndian.AppendUint16(to, uint16(r.Seq%blockSeqs))
	var confident byte
	if r.Confident {
		confident = 1
	}
	to = append(to, code(Kinds(), r.Kind), code(Statuses(), r.Status), confident, code(Risks(), r.Risk))
	for _, text := range [...]string{r.Caller, r.Client, r.Server, r.Tool, r.SearchID, r.Query} {
		to = binary.LittleEndian.AppendUint32(to, checksum(text))
	}
	for _, number := range [...]int64{r.Duration.Microseconds(), int64(r.ResultBytes)} {
		to = binary.LittleEndian.AppendUint32(to, uint32(min(max(number, 0), math.MaxUint32)))
	}
	return to
}

// summary outlines a block. An empty block has earliest after latest.
type summary struct {
	block, earliest, latest, size int64
	// stored says that the entries are in the database, and not here.
	stored  bool
	entries []byte
}

func (b *summary) bounds() (first, last int64) {
	return b.block * blockSeqs, (b.block+1)*blockSeqs - 1
}

// outline returns every block from the oldest record's to the newest's. Those not stored are blank.
func outline(q querier) ([]summary, error) {
	ends, err := one(q, func(rows *sql.Rows, ends *[2]sql.NullInt64) error { return rows.Scan(&ends[0], &ends[1]) },
		`SELECT (SELECT min(seq) FROM records), (SELECT max(seq) FROM records)`)
	if err != nil || !ends[0].Valid {
		return nil, err
	}
	first, last := ends[0].Int64/blockSeqs, ends[1].Int64/blockSeqs
	blocks := make([]summary, last-first+1)
	for i := range blocks {
		blocks[i].block = first + int64(i)
	}
	return blocks, q.each(func(rows *sql.Rows) error {
		b := summary{stored: true}
		if err := rows.Scan(&b.block, &b.earliest, &b.latest, &b.size); err != nil {
			return err
		}
		blocks[b.block-first] = b
		return nil
	}, `SELECT block, earliest, latest, size FROM summaries WHERE block BETWEEN ? AND ?`, first, last)
}

// summaries is outline with the blanks made from their records.
func summaries(q querier) ([]summary, error) {
	blocks, err := outline(q)
	for i := 0; i < len(blocks) && err == nil; i++ {
		if !blocks[i].stored {
			err = blocks[i].build(q)
		}
	}
	return blocks, err
}

func (b *summary) build(q querier) error {
	b.earliest, b.latest, b.entries = math.MaxInt64, math.MinInt64, []byte{}
	first, last := b.bounds()
	var r Record
	var size int64
	columns := []any{&r.Seq, &size, (*instant)(&r.Time), &r.Kind, &r.Status, &r.Caller, &r.Client, &r.Server, &r.Tool,
		&r.Risk, &r.SearchID, &r.Confident, (*int64)(&r.Duration), &r.ResultBytes, &r.Query}
	return q.each(func(rows *sql.Rows) error {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		b.earliest, b.latest = min(b.earliest, r.Time.UnixNano()), max(b.latest, r.Time.UnixNano())
		b.size += size
		b.entries = appendEntry(b.entries, &r)
		return nil
	}, `SELECT seq, size, time, kind, status, caller, client, server, tool, risk, search_id, confident, duration, result_bytes, query
		FROM records WHERE seq BETWEEN ? AND ?`, first, last)
}

// scanBlocks gives visit each block's entries, which it must not keep, in no set order.
func scanBlocks(q querier, blocks []summary, visit func(block int64, entries []byte)) error {
	var stored []any
	for _, b := range blocks {
		if b.stored {
			stored = append(stored, b.block)
		} else {
			visit(b.block, b.entries)
		}
	}
	for chunk := range slices.Chunk(stored, listLimit) {
		err := q.each(func(rows *sql.Rows) error {
			var block int64
			var entries sql.RawBytes
			err := rows.Scan(&block, &entries)
			visit(block, entries)
			return err
		}, `SELECT block, entries FROM summaries WHERE block IN `+marks(len(chunk)), chunk...)
		if err != nil {
			return err
		}
	}
	return nil
}

// summarise stores the missing summaries of full blocks. It reads without
// holding up the writers. Records can only leave a full block, so an unchanged
// count shows that the summary is still true.
func (s *Store) summarise(ctx context.Context) error {
	blocks, err := outline(s.read(ctx))
	if err != nil || len(blocks) == 0 {
		return err
	}
	for _, b := range blocks[:len(blocks)-1] {
		if b.stored {
			continue
		}
		if err := b.build(s.read(ctx)); err != nil {
			return err
		}
		err := s.write(ctx, func(t *tx) error {
			first, last := b.bounds()
			count, err := one(t.query, column[int], `SELECT count(*) FROM records WHERE seq BETWEEN ? AND ?`, first, last)
			if err == nil && count == len(b.entries)/entryBytes {
				_, err = t.exec(`INSERT INTO summaries VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`, b.block, b.earliest, b.latest, b.size, b.entries)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
