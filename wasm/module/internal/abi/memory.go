package abi

import (
	"runtime"
	"runtime/debug"
)

// TuneMemory suits the collector to WebAssembly, whose memory never shrinks.
// Most of the heap holds no pointers, so collecting more often costs little.
func TuneMemory() { debug.SetGCPercent(50) }

// reserve grows the heap in one step, to at least size bytes more than is in use.
// Go would grow it half a megabyte at a time, and V8 does costly work at each.
func reserve(size int) {
	var stats runtime.MemStats
	if size < 1<<20 {
		return
	}
	runtime.ReadMemStats(&stats)
	if int(stats.HeapIdle) < size/4 {
		runtime.KeepAlive(make([]byte, size))
		runtime.GC()
	}
}
