package relay

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/toolsift/toolsift/router/internal/upstream"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// soleClient is the host of a stdio relay. Servers start before it has said what it can do.
type soleClient struct {
	ready chan struct{}

	mu     sync.Mutex
	ask    upstream.AskFunc
	notify func(method string, params json.RawMessage)
}

// Greet notes a legacy client's initialize request.
func (r *Relay) Greet(req *Request) {
	if !r.options.Sole {
		return
	}
	r.sole.mu.Lock()
	defer r.sole.mu.Unlock()
	r.sole.ask, r.sole.notify = askFor(req), req.Notify
}

func (c *soleClient) open() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !isClosed(c.ready) {
		close(c.ready)
	}
}

// passOn sends what a server logs outside any call.
func (c *soleClient) passOn(method string, params json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.notify != nil && isClosed(c.ready) {
		c.notify(method, params)
	}
}

// askRoots serves the one request that a server has cause to make outside a call.
func (c *soleClient) askRoots(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	select {
	case <-c.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	ask := c.ask
	c.mu.Unlock()
	if method != "roots/list" || ask == nil {
		return nil, wire.Errorf(wire.CodeMethodNotFound, "the client does not answer %s outside a call", method)
	}
	return ask(ctx, method, params)
}
