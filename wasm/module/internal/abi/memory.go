package abi

import (
	"runtime"
	"runtime/debug"

	"github.com/toolsift/toolsift/catalogs"
)

// TuneMemory suits the collector to WebAssembly, whose memory never shrinks.
// Most of the heap holds no pointers, so collecting more often costs little.
func TuneMemory() { debug.SetGCPercent(50) }

// reserveFor grows the heap in one step by about what indexing some definitions takes.
// Go would grow it half a megabyte at a time, and V8 does costly work at each.
func reserveFor(definitions []byte) {
	size := 4 * len(definitions)
	if size < 1<<20 || len(definitions) > catalogs.MaxBytes {
		return
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if int(stats.HeapIdle) < size/4 {
		runtime.KeepAlive(make([]byte, size))
		runtime.GC()
	}
}
