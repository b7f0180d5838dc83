package transport

import (
	"context"
	"sync"
)

// Crew owns goroutines that may be started from anywhere, even while it stops.
type Crew struct {
	// Context ends when Stop is called.
	Context context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	workers sync.WaitGroup
}

// NewCrew returns a crew that is at work.
func NewCrew() *Crew {
	c := new(Crew)
	c.Context, c.cancel = context.WithCancel(context.Background())
	return c
}

// Go runs work, unless the crew has stopped.
func (c *Crew) Go(work func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Context.Err() != nil {
		return false
	}
	c.workers.Go(work)
	return true
}

// Stop ends the context and waits for the goroutines.
func (c *Crew) Stop() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.workers.Wait()
}
