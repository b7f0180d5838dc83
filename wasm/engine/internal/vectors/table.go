// Package vectors reads the word-vector table and turns words into vectors that can be compared.
// It uses integers alone, so that every CPU gives the same numbers.
package vectors

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
)

// The file, which wasm/meaning/table.py writes. Numbers are little-endian uint32.
//
//	magic, version, CRC-32 of all that follows it, the number of words
//	a row a word: a scale byte, then Dims values of four bits; value v stands for (2v-15) * scale
//	the words, in the rows' order, each ending in a newline
const (
	magic      = "TSVT"
	version    = 1
	summedFrom = 12
	headerSize = 16
	rowSize    = 1 + Dims/2
	maxSize    = 16 << 20
)

const remedy = "use the toolsift.vectors that came with this version of toolsift"

// Table holds a vector for each word that it knows. It is immutable.
type Table struct {
	checksum uint32
	rows     []byte
	index    map[string]Row
}

// Row is a word's place in a Table.
type Row int32

// Parse reads a table. It keeps data, which must not change afterwards.
func Parse(data []byte) (*Table, error) {
	table, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("word vectors: %w; %s", err, remedy)
	}
	return table, nil
}

func parse(data []byte) (*Table, error) {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, errors.New("not a table of word vectors")
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%d bytes, over the limit of %d", len(data), maxSize)
	}
	if got := binary.LittleEndian.Uint32(data[4:]); got != version {
		return nil, fmt.Errorf("format %d, but this engine reads format %d", got, version)
	}
	checksum := binary.LittleEndian.Uint32(data[8:])
	if crc32.ChecksumIEEE(data[summedFrom:]) != checksum {
		return nil, errors.New("the checksum does not match: the file is damaged or cut short")
	}
	count, body := uint64(binary.LittleEndian.Uint32(data[summedFrom:])), data[headerSize:]
	if count*rowSize > uint64(len(body)) {
		return nil, fmt.Errorf("too short for its %d rows", count)
	}
	rows, words := body[:count*rowSize], string(body[count*rowSize:])
	index := make(map[string]Row, count)
	for row := range Row(count) {
		word, rest, _ := strings.Cut(words, "\n")
		if word == "" {
			return nil, fmt.Errorf("row %d has no word", row)
		}
		index[word], words = row, rest
	}
	if words != "" || uint64(len(index)) != count {
		return nil, fmt.Errorf("its words do not pair off with its %d rows", count)
	}
	return &Table{checksum: checksum, rows: rows, index: index}, nil
}

// Checksum tells tables apart: vectors made with one mean nothing beside another's.
func (t *Table) Checksum() uint32 { return t.checksum }

// Row finds a lower-case, unstemmed word, or a pair of Chinese characters.
func (t *Table) Row(word string) (Row, bool) {
	row, ok := t.index[word]
	return row, ok
}

// Rows appends the rows that stand for a word: its own, that of the word less an
// ending, or those of two words run together. It appends none if it finds none.
func (t *Table) Rows(rows []Row, word string) []Row {
	const minPart = 3
	if row, ok := t.index[word]; ok {
		return append(rows, row)
	}
	for _, ending := range [...]string{"s", "es", "d", "ed", "ing"} {
		if base, cut := strings.CutSuffix(word, ending); cut && len(base) >= minPart {
			if row, ok := t.index[base]; ok {
				return append(rows, row)
			}
		}
	}
	for cut := len(word) - minPart; cut >= minPart; cut-- {
		if first, ok := t.index[word[:cut]]; ok {
			if second, ok := t.index[word[cut:]]; ok {
				return append(rows, first, second)
			}
		}
	}
	return rows
}

// Weight is how much a word says, from 1 to 255.
func (t *Table) Weight(row Row) int { return int(t.rows[int(row)*rowSize]) }
