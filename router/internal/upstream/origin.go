package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

const (
	// A call that was given up is taken to run on for this long, unless the server answers it.
	afterlife = 30 * time.Second
	// A request that several callers may have caused waits this long for all but one's calls to end.
	narrowing = 5 * time.Second
)

// abandoned holds, by caller, the calls that were given up lately.
type abandoned map[string]*leftovers

type leftovers struct {
	until time.Time
	// ids is nil once there are too many to tell apart.
	ids map[int64]bool
}

func (a abandoned) add(open *call) {
	if len(a) > 64 {
		a.expire()
	}
	left := a[open.request.Caller]
	if left == nil {
		left = &leftovers{ids: map[int64]bool{}}
		a[open.request.Caller] = left
	}
	if left.until = time.Now().Add(afterlife); left.ids == nil || len(left.ids) >= 256 {
		left.ids = nil
	} else {
		left.ids[open.id] = true
	}
}

func (a abandoned) forget(id int64) {
	for caller, left := range a {
		if left.ids[id] {
			if delete(left.ids, id); len(left.ids) == 0 {
				delete(a, caller)
			}
		}
	}
}

func (a abandoned) expire() {
	now := time.Now()
	maps.DeleteFunc(a, func(_ string, left *leftovers) bool { return now.After(left.until) })
}

// origin is whatever may have caused a message from the server. Only Streamable
// HTTP names the call; on a shared pipe, every call that the server is running is suspect.
type origin struct {
	// calls are in the order of their sending.
	calls []*call
	// abandoned names the callers whose given-up calls are suspect.
	abandoned []string
}

func (c *session) origin(parent json.RawMessage) (from origin) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if parent != nil {
		if open := c.calls[parseID(parent)]; open == nil {
			from.abandoned = []string{""}
		} else if !open.request.own {
			from.calls = []*call{open}
		}
		return from
	}
	for _, open := range c.calls {
		if !open.request.own {
			from.calls = append(from.calls, open)
		}
	}
	slices.SortFunc(from.calls, func(a, b *call) int { return cmp.Compare(a.id, b.id) })
	// With one client, there is nobody to be mistaken for.
	if c.server.options.Ask == nil {
		c.abandoned.expire()
		from.abandoned = slices.Collect(maps.Keys(c.abandoned))
	}
	return from
}

// sharedLately reports whether the server has just worked for someone else, of which it may still be logging.
func (c *session) sharedLately(owner string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.served, func(_ string, at time.Time) bool { return time.Since(at) > afterlife })
	_, own := c.served[owner]
	return len(c.served) > 1 || len(c.served) == 1 && !own
}

// sole returns the newest call if all suspects are one caller's, and nil otherwise.
func (o origin) sole() *call {
	if len(o.calls) == 0 {
		return nil
	}
	newest := o.calls[len(o.calls)-1]
	caller := newest.request.Caller
	if slices.ContainsFunc(o.calls, func(open *call) bool { return open.request.Caller != caller }) ||
		slices.ContainsFunc(o.abandoned, func(other string) bool { return other != caller }) {
		return nil
	}
	return newest
}

// narrow returns the calls that a request may belong to once they are all one
// caller's, or nothing. A call that the server has answered was not waiting for the request.
func (o origin) narrow(ctx context.Context) []*call {
	ctx, cancel := context.WithTimeout(ctx, narrowing)
	defer cancel()
	ended := make(chan *call, len(o.calls))
	for _, open := range o.calls {
		// A call's context ends when its Do returns, which is after done is closed.
		defer context.AfterFunc(open.ctx, func() { <-open.done; ended <- open })()
	}
	for o.sole() == nil {
		if len(o.calls) == 0 {
			return nil
		}
		select {
		case open := <-ended:
			o.calls = slices.DeleteFunc(o.calls, func(other *call) bool { return other == open })
			if !open.answered {
				o.abandoned = append(o.abandoned, open.request.Caller)
			}
		case <-ctx.Done():
			return nil
		}
	}
	return o.calls
}
