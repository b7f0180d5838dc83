package abi

import (
	"math"
	"runtime"
	"runtime/debug"
	"weak"

	"github.com/toolsift/toolsift/catalogs"
)

// heap suits the collector to WebAssembly, whose memory never shrinks and whose code is compiled
// when it first runs. The zero value leaves the collector's settings alone.
//
// An instance starts by taking a vector table and a catalog, and keeps both. A collection would then free
// little, and only have the collector compiled before the first answer. So it waits until the start is over.
type heap struct {
	starting bool
	// uncollected is nil once the limit has forced a collection, which also ends the start.
	uncollected weak.Pointer[heap]
	// These count what has come during the start.
	requests, largeRequests, catalogs int
	largeBytes                        int64
}

// The most that counts as a start.
const (
	startRequests      = 1000
	startLargeRequests = 2
	// smallCatalog is also the size up to which no room is reserved.
	smallCatalog = 512 << 10
	// startMemory and twice the large requests bound the garbage, should a pack's index have to be built again.
	startMemory = 24 << 20
)

// Tune takes over the process's collector.
func (in *Instance) Tune() {
	in.heap = heap{starting: true, uncollected: weak.Make(new(heap))}
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(startMemory)
}

// expect is told the size of each request.
func (h *heap) expect(size int) {
	if !h.starting {
		return
	}
	if h.requests++; size > smallBuffer {
		h.largeRequests++
		h.largeBytes += int64(size)
		debug.SetMemoryLimit(startMemory + 2*h.largeBytes)
	}
	if h.requests > startRequests || h.largeRequests > startLargeRequests || h.uncollected.Value() == nil {
		h.endStart()
	}
}

// endStart has the collector run often, which costs little, as most of the heap holds no pointers.
func (h *heap) endStart() {
	if h.starting {
		h.starting = false
		debug.SetGCPercent(50)
		debug.SetMemoryLimit(math.MaxInt64)
	}
}

// reserveFor readies the heap for a catalog with so many bytes of definitions to index.
func (h *heap) reserveFor(size int) {
	const (
		// growth is how many times their own size the definitions need.
		growth = 4
		// resident is about what the runtime and the vector table take.
		resident = 8 << 20
	)
	if h.catalogs++; h.starting && h.catalogs == 1 && size <= smallCatalog {
		return
	}
	h.endStart()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	switch used := int(stats.HeapAlloc); {
	case size > smallCatalog && size <= catalogs.MaxBytes && int(stats.HeapIdle) < size && used < resident+growth*size:
		// Go would grow the heap half a megabyte at a time, and V8 does costly work at each step.
		runtime.KeepAlive(make([]byte, growth*size))
		runtime.GC()
	case used > 2*resident && stats.HeapAlloc > stats.NextGC*7/10:
		// The new index should take the place of garbage, not new memory.
		runtime.GC()
	}
}
