package files

import (
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	largestCached = 2 << 20
	cacheBytes    = 32 << 20
	// settled is longer than the coarsest file system clock's tick. Within one tick a file can change and keep its times.
	settled = 3 * time.Second
)

// Cache holds the decoded lines of files. An entry stands only while the opened
// file has the same identity, size and change time; unlike the modification
// time, no program can set that back.
type Cache struct {
	Hits, Misses atomic.Int64

	mu      sync.Mutex
	entries map[string]cached
	bytes   int
}

type cached struct {
	info  fs.FileInfo
	lines []string
}

func (c cached) size() int { return 256 + int(c.info.Size()) + 16*len(c.lines) }

func (c *Cache) lines(name string, info fs.FileInfo, read func() ([]string, error)) ([]string, error) {
	changed := changeTime(info)
	c.mu.Lock()
	old, ok := c.entries[name]
	c.mu.Unlock()
	if ok && os.SameFile(old.info, info) && old.info.Size() == info.Size() && old.info.ModTime().Equal(info.ModTime()) && changeTime(old.info).Equal(changed) {
		c.Hits.Add(1)
		return old.lines, nil
	}
	c.Misses.Add(1)
	keep := !changed.IsZero() && time.Since(changed) > settled
	lines, err := read()
	if err == nil && keep {
		c.put(name, cached{info, lines})
	}
	return lines, err
}

// put makes room at random, which is enough for a cache whose misses are this cheap.
func (c *Cache) put(name string, entry cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]cached{}
	}
	if old, ok := c.entries[name]; ok {
		c.bytes -= old.size()
	}
	c.entries[name] = entry
	c.bytes += entry.size()
	for victim, old := range c.entries {
		if c.bytes <= cacheBytes {
			break
		}
		c.bytes -= old.size()
		delete(c.entries, victim)
	}
}
