package abi

import (
	"math"
	"runtime"
	"runtime/debug"

	"github.com/toolsift/toolsift/catalogs"
)

const (
	// growth is how many times their own size definitions need.
	growth = 4
	// resident is about what the runtime and the vector table take.
	resident = 8 << 20
)

// heap suits the collector to WebAssembly, whose memory never shrinks and whose code is compiled
// when it first runs. The zero value leaves the collector alone.
//
// A new instance holds little but its input, so a collection would free nothing, and would only have
// the collector compiled before the first answer. For a while it therefore runs only at a limit.
type heap struct {
	// grace is the number of requests that are left of that while.
	grace int
	// given is the size of all input so far, and allowed that which the limit was set for.
	given, allowed int64
}

// Tune takes over the process's collector.
func (in *Instance) Tune() {
	in.heap.grace = 1000
	debug.SetGCPercent(-1)
}

// expect is told the size of each request.
func (h *heap) expect(size int) {
	if h.grace <= 1 {
		h.settle()
		return
	}
	h.grace--
	if h.given += int64(size); h.given > h.allowed {
		h.allowed = h.given + 1<<20
		debug.SetMemoryLimit(resident + growth*h.allowed)
	}
}

// settle has the collector run often, which costs little, as most of the heap holds no pointers.
func (h *heap) settle() {
	if h.grace > 0 {
		h.grace = 0
		debug.SetGCPercent(50)
		debug.SetMemoryLimit(math.MaxInt64)
	}
}

// reserveFor readies the heap for indexing some definitions.
func (h *heap) reserveFor(definitions []byte) {
	const large = 1 << 20
	size := len(definitions)
	if size <= large && h.grace > 0 {
		return
	}
	h.settle()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	switch used := int(stats.HeapAlloc); {
	case size > large && size <= catalogs.MaxBytes && int(stats.HeapIdle) < size && used < resident+growth*size:
		// Go would grow the heap half a megabyte at a time, and V8 does costly work at each step.
		runtime.KeepAlive(make([]byte, growth*size))
		runtime.GC()
	case used > 2*resident && stats.HeapAlloc > stats.NextGC*7/10:
		// The new index should take the place of garbage, not new memory.
		runtime.GC()
	}
}
