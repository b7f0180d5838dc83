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
// An instance starts by taking a vector table and a catalog, and keeps most of what it makes of them.
// Collecting would slow that and free little, so until the start is over it is done only at a limit.
type heap struct {
	requests int
	starting bool
	// uncollected is nil once the limit has forced a collection, which also ends the start.
	uncollected weak.Pointer[heap]
	// These count what has come during the start.
	largeRequests, catalogs int
	limit                   int64
}

// The most that counts as a start.
const (
	startRequests      = 1000
	startLargeRequests = 2
	startDefinitions   = 16 << 20
)

const (
	// resident is about what the runtime and the vector table take.
	resident = 8 << 20
	// Indexing allocates made times the size of the definitions, and needs kept times at once.
	made, kept = 6, 4
	// yieldEvery is a number of requests.
	yieldEvery = 16
)

// Tune takes over the process's collector.
func (in *Instance) Tune() {
	in.heap = heap{starting: true, uncollected: weak.Make(new(heap))}
	debug.SetGCPercent(-1)
	in.heap.allow(3 * resident)
}

func (h *heap) allow(more int) {
	h.limit += int64(more)
	debug.SetMemoryLimit(h.limit)
}

// expect is told the size of each request.
func (h *heap) expect(size int) {
	h.requests++
	if !h.starting {
		// Nothing preempts a goroutine here, and a collection whose own worker never runs can stall while the heap grows.
		if h.requests%yieldEvery == 0 || size > smallBuffer {
			runtime.Gosched()
		}
		return
	}
	if size > smallBuffer {
		h.largeRequests++
		h.allow(2 * size)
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
	const large = 1 << 20
	if h.catalogs++; h.starting && h.catalogs == 1 && size <= startDefinitions {
		if h.allow(made * size); size > large {
			grow(made * size)
			h.uncollected = weak.Make(new(heap))
		}
		return
	}
	h.endStart()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	switch used := int(stats.HeapAlloc); {
	case size > large && size <= catalogs.MaxBytes && int(stats.HeapIdle) < size && used < resident+kept*size:
		grow(kept * size)
	case used > 2*resident && stats.HeapAlloc > stats.NextGC*7/10:
		// The new index should take the place of garbage, not new memory.
		runtime.GC()
	}
}

// grow makes room in one step. Go would take half a megabyte at a time, and V8 does costly work for each.
func grow(size int) {
	runtime.KeepAlive(make([]byte, size))
	runtime.GC()
}
