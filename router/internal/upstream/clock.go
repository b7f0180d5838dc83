package upstream

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Progress restarts a call's timeout until the call has taken this many times as long.
const maxExtensions = 10

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf(`it timed out, with no answer within %s ("callTimeout")`, time.Duration(e))
}

// clock ends a call's context when the server takes too long. The time that a
// person takes to answer the server is not counted. A nil clock does nothing.
type clock struct {
	cancel context.CancelCauseFunc
	limit  time.Duration

	mu      sync.Mutex
	timer   *time.Timer
	started time.Time
	paused  int
}

func startClock(ctx context.Context, limit time.Duration) (context.Context, *clock) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &clock{
		cancel: cancel, limit: limit, started: time.Now(),
		timer: time.AfterFunc(limit, func() { cancel(timeoutError(limit)) }),
	}
}

func (c *clock) stop() {
	c.pause()
	c.cancel(nil)
}

func (c *clock) extend() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused == 0 && time.Since(c.started)/(maxExtensions-1) < c.limit {
		c.timer.Reset(c.limit)
	}
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paused++
	c.timer.Stop()
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused--; c.paused == 0 {
		c.started = time.Now()
		c.timer.Reset(c.limit)
	}
}
