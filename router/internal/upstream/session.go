package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/toolsift/toolsift/router/internal/upstream/transport"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// session is one connection to a server, with the requests that are open on it.
type session struct {
	server *Server
	// conn may be used once dialled is closed.
	conn       transport.Conn
	dialled    chan struct{}
	streamable bool
	both       bool
	clientInfo json.RawMessage
	hello      atomic.Pointer[greeting]
	// ctx ends, with the cause, when the session takes no more requests.
	ctx    context.Context
	retire context.CancelCauseFunc
	crew   *transport.Crew
	// stale has a flag for each of the server's lists.
	stale [listCount]chan struct{}
	// received counts messages, used says that a caller has been served, and checking that a ping is out.
	received       atomic.Int64
	used, checking atomic.Bool
	// posts bounds the notifications and answers on their way to the server.
	posts    chan struct{}
	noise    rate.Sometimes
	logLevel logLevel

	mu     sync.Mutex
	lastID int64
	calls  map[int64]*call
	// abandoned holds the calls that were given up, which the server may still be running.
	abandoned abandoned
	// questions are the server's open requests, by their ID.
	questions map[string]context.CancelFunc
	// completions are who to tell when a URL elicitation is done, by its ID.
	completions map[string]func(method string, params json.RawMessage)
	// served holds when each owner's last call ended.
	served map[string]time.Time
	dead   error
}

// call is one request that awaits its answer.
type call struct {
	id      int64
	ctx     context.Context
	request *Request
	// token is the caller's own progress token.
	token json.RawMessage
	clock *clock
	// done is closed after result, err and answered are set.
	done   chan struct{}
	result json.RawMessage
	err    error
	// answered says that the server itself ended the call.
	answered bool
}

func newSession(s *Server) *session {
	c := &session{
		server: s, dialled: make(chan struct{}), crew: transport.NewCrew(),
		clientInfo: wire.Marshal(map[string]string{"name": "toolsift", "version": cmp.Or(s.options.Version, "dev")}),
		posts:      make(chan struct{}, 1024),
		noise:      rate.Sometimes{First: 10, Interval: 10 * time.Second},
		calls:      map[int64]*call{}, questions: map[string]context.CancelFunc{}, abandoned: abandoned{},
		completions: map[string]func(string, json.RawMessage){}, served: map[string]time.Time{},
	}
	c.ctx, c.retire = context.WithCancelCause(context.Background())
	c.hello.Store(new(greeting))
	for i := range c.stale {
		c.stale[i] = make(chan struct{}, 1)
	}
	return c
}

func (c *session) protocol() string { return c.hello.Load().ProtocolVersion }

func (c *session) modern() bool { return c.protocol() == wire.Modern }

func (c *session) offers(capability, feature string) bool {
	return offers(c.hello.Load().Capabilities, capability, feature)
}

func (c *session) receiver() transport.Receiver {
	limits := c.server.options.Limits
	return transport.Receiver{
		MessageBytes: limits.MessageBytes, JSONDepth: limits.JSONDepth,
		Message: c.receive, Failed: c.fail, Ended: c.end,
		Junk: func(text []byte) {
			c.noise.Do(func() { c.server.log.Info("skipped output that is not MCP", "text", fmt.Sprintf("%.300s", text)) })
		},
	}
}

// roundTrip sends a request once and waits for its answer. When ctx ends first, it returns the cause.
func (c *session) roundTrip(ctx context.Context, r *Request, clock *clock) (json.RawMessage, error) {
	open := &call{ctx: ctx, request: r, clock: clock, done: make(chan struct{})}
	meta := r.Params.Object("_meta")
	open.token = meta.Get("progressToken")
	if err := c.register(ctx, open); err != nil {
		return nil, err
	}
	id := strconv.AppendInt(nil, open.id, 10)
	err := c.conn.Send(ctx, &wire.Message{ID: id, Method: r.Method, Params: c.envelope(r, meta, id)}, c.header(r))
	if err != nil {
		c.fail(id, err)
	}
	select {
	case <-open.done:
	case <-ctx.Done():
		c.finish(open.id, nil, context.Cause(ctx), false)
		<-open.done
	}
	if open.answered || ctx.Err() == nil || errors.Is(open.err, ErrNotSent) {
		return open.result, open.err
	}
	// A modern HTTP server has seen the stream close, and a handshake cannot be cancelled.
	if c.protocol() != "" && (!c.streamable || !c.modern()) {
		c.post(&wire.Message{Method: "notifications/cancelled", Params: wire.Object{{Name: "requestId", Value: id}}.JSON()})
	}
	return nil, context.Cause(ctx)
}

// ownRequest is a request of the relay's own, whose failure is put in words.
func (c *session) ownRequest(ctx context.Context, method string, params wire.Object) (json.RawMessage, error) {
	result, err := c.roundTrip(ctx, &Request{Method: method, Params: params, own: true}, nil)
	if errors.Is(err, transport.ErrGone) && c.server.spec.URL == "" {
		// A server that exits breaks its pipe before its status is known, and that is the reason to give.
		select {
		case <-c.ctx.Done():
			return nil, context.Cause(c.ctx)
		case <-ctx.Done():
		}
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return nil, fmt.Errorf("it answered %s with error %d: %w", method, refusal.Code, refusal)
	}
	return result, err
}

func (c *session) register(ctx context.Context, open *call) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return transport.Mark(context.Cause(ctx), ErrNotSent)
	} else if c.ctx.Err() != nil {
		return transport.Mark(cmp.Or(c.dead, context.Cause(c.ctx)), transport.ErrGone)
	}
	c.lastID++
	open.id = c.lastID
	c.calls[open.id] = open
	return nil
}

// finish ends a call, if it is still open.
func (c *session) finish(id int64, result json.RawMessage, err error, answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	open := c.calls[id]
	if open == nil {
		if answered {
			c.abandoned.forget(id)
		}
		return
	}
	delete(c.calls, id)
	if !open.request.own {
		c.served[open.request.Owner] = time.Now()
	}
	if !answered && !open.request.own && !errors.Is(err, ErrNotSent) {
		c.abandoned.add(open)
	}
	open.result, open.err, open.answered = result, err, answered
	close(open.done)
}

// fail ends a call that will get no answer.
func (c *session) fail(id json.RawMessage, err error) {
	if errors.Is(err, transport.ErrGone) && c.server.spec.URL != "" {
		c.retire(err)
	}
	c.finish(parseID(id), nil, err, false)
}

// end stops the session from taking requests. Unless err is ErrGone, it also fails the open ones.
func (c *session) end(err error) {
	c.mu.Lock()
	c.retire(err)
	gone := errors.Is(err, transport.ErrGone)
	if !gone {
		c.dead = cmp.Or(c.dead, err)
	}
	c.mu.Unlock()
	if !gone {
		for _, open := range c.openCalls() {
			c.finish(open.id, nil, err, false)
		}
	}
}

func (c *session) openCalls() []*call {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := make([]*call, 0, len(c.calls))
	for _, open := range c.calls {
		calls = append(calls, open)
	}
	return calls
}

// drain waits for the calls that are open on a retired session.
func (c *session) drain(ctx context.Context) {
	for _, open := range c.openCalls() {
		select {
		case <-open.done:
		case <-ctx.Done():
		}
	}
}

func (c *session) close() {
	c.end(errClosed)
	c.crew.Stop()
	c.conn.Close()
}

// post sends a notification or an answer without waiting. It is dropped if the server does not take it.
func (c *session) post(m *wire.Message) {
	select {
	case c.posts <- struct{}{}:
	default:
		return
	}
	c.crew.Go(func() {
		defer func() { <-c.posts }()
		ctx, cancel := context.WithTimeout(c.crew.Context, time.Minute)
		defer cancel()
		select {
		case <-c.dialled:
			_ = c.conn.Send(ctx, m, c.header(nil))
		case <-c.ctx.Done():
		}
	})
}

// parseID reads one of our IDs, which some servers give back as a string. It returns zero for any other.
func parseID(raw json.RawMessage) int64 {
	id, _ := strconv.ParseInt(string(bytes.Trim(raw, `"`)), 10, 64)
	return id
}
