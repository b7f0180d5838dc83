// Command flatten rewrites a module from Go's linker so that its data is one segment.
// The linker cuts the data at every run of zeros, into some 50,000 segments, whose
// headers add 90 KB to the gzipped module and take time at each start.
package main

import (
	"encoding/binary"
	"errors"
	"log"
	"os"
)

const (
	headerSize       = 8
	dataSection      = 11
	dataCountSection = 12
	// A segment is its memory's number, "i32.const offset; end", and its bytes after their length.
	opConst, opEnd = 0x41, 0x0b
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: flatten MODULE.wasm")
	}
	module, err := os.ReadFile(os.Args[1])
	if err == nil {
		module, err = flatten(module)
	}
	if err == nil {
		err = os.WriteFile(os.Args[1], module, 0o644)
	}
	if err != nil {
		log.Fatalf("flatten %s: %v", os.Args[1], err)
	}
}

// cursor consumes the linker's output, which is trusted to be well formed.
type cursor []byte

func (c *cursor) take(size int) []byte {
	taken := (*c)[:size]
	*c = (*c)[size:]
	return taken
}

// number reads a LEB128 number. An offset is signed, but never negative.
func (c *cursor) number() int {
	n, size := binary.Uvarint(*c)
	c.take(size)
	return int(n)
}

func flatten(module cursor) ([]byte, error) {
	out := append([]byte(nil), module.take(headerSize)...)
	for len(module) > 0 {
		id := module.take(1)[0]
		content := module.take(module.number())
		switch id {
		case dataCountSection:
			return nil, errors.New("its code may refer to segments by number; drop this step from the Makefile")
		case dataSection:
			var err error
			if content, err = joinSegments(content); err != nil {
				return nil, err
			}
		}
		out = append(binary.AppendUvarint(append(out, id), uint64(len(content))), content...)
	}
	return out, nil
}

func joinSegments(section cursor) ([]byte, error) {
	var memory []byte
	for range section.number() {
		if section.number() != 0 || section.take(1)[0] != opConst {
			return nil, errors.New("a segment has no fixed place; drop this step from the Makefile")
		}
		offset := section.number()
		section.take(1)
		data := section.take(section.number())
		memory = append(memory, make([]byte, max(0, offset+len(data)-len(memory)))...)
		copy(memory[offset:], data)
	}
	joined := []byte{1, 0, opConst, 0, opEnd}
	return append(binary.AppendUvarint(joined, uint64(len(memory))), memory...), nil
}
