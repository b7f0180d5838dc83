package abi

import (
	"runtime"
	"runtime/debug"

	"github.com/toolsift/toolsift/catalogs"
)

// TuneMemory suits the collector to WebAssembly, whose memory never shrinks.
// Most of the heap holds no pointers, so collecting more often costs little.
func TuneMemory() { debug.SetGCPercent(50) }

// reserveFor readies the heap for indexing some definitions.
func reserveFor(definitions []byte) {
	const (
		large = 256 << 10
		// growth is how many times their own size the definitions need.
		growth = 4
		// resident is about what the runtime and the vector table take.
		resident = 8 << 20
	)
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	size, used := len(definitions), int(stats.HeapAlloc)
	switch {
	case size > large && size <= catalogs.MaxBytes && int(stats.HeapIdle) < size && used < resident+growth*size:
		// Go would grow the heap half a megabyte at a time, and V8 does costly work at each step.
		runtime.KeepAlive(make([]byte, growth*size))
		runtime.GC()
	case used > 2*resident && stats.HeapAlloc > stats.NextGC*7/10:
		// The new index should take the place of garbage, not new memory.
		runtime.GC()
	}
}
