// Package face speaks MCP to clients, in both eras, on stdio, HTTP and
// WebSocket. It handles envelopes and connections, and leaves each decision to the relay.
package face

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"

	"github.com/toolsift/toolsift/router/internal/relay"
	"github.com/toolsift/toolsift/router/internal/wire"
)

var (
	errWithdrawn = errors.New("the client cancelled the request")
	errGone      = errors.New("the client has gone")
)

// session is one client's conversation: a stream, a legacy HTTP session, or a lone HTTP request.
type session struct {
	relay  *relay.Relay
	caller *relay.Caller
	// ctx ends with the session, and its requests with it.
	ctx context.Context
	end context.CancelCauseFunc
	// hungUp ends when the client can send no more: nothing can be asked of it then.
	hungUp context.Context
	hangUp context.CancelFunc
	// push sends what belongs to no request. It is nil where there is no way to.
	push     func(*wire.Message)
	requests sync.WaitGroup

	mu           sync.Mutex
	capabilities json.RawMessage
	version      string
	logLevel     string
	listener     *relay.Listener
	running      map[string]context.CancelCauseFunc
	asked        map[string]chan *wire.Message
	lastAsked    int
}

// route is the way back to the client for one request's messages.
type route struct {
	out *outbox
	// open ends when the client no longer reads out.
	open context.Context
}

func newSession(ctx context.Context, r *relay.Relay, who relay.Identity, push func(*wire.Message)) *session {
	s := &session{
		relay: r, caller: r.NewCaller(who), push: push,
		running: map[string]context.CancelCauseFunc{}, asked: map[string]chan *wire.Message{},
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.hungUp, s.hangUp = context.WithCancel(s.ctx)
	return s
}

// settle refuses new requests and waits for those that are running.
func (s *session) settle() {
	s.mu.Lock()
	s.hangUp()
	s.mu.Unlock()
	s.requests.Wait()
}

// close cancels the session's requests and waits for them.
func (s *session) close() {
	s.mu.Lock()
	s.end(errGone)
	listener := s.listener
	s.listener = nil
	s.mu.Unlock()
	s.requests.Wait()
	if listener != nil {
		listener.Close()
	}
}

// accept takes a message in the order of arrival. For a request it returns the
// work of answering it, which must be run and may take long.
func (s *session) accept(m *wire.Message, back route) (answer func()) {
	return s.acceptTo(m, back, back.out.send)
}

func (s *session) acceptTo(m *wire.Message, back route, respond func(*wire.Message)) (answer func()) {
	if !m.IsRequest() {
		s.take(m)
		return nil
	}
	ctx, finish, err := s.begin(m.ID)
	if err != nil {
		return func() { respond(wire.Response(m.ID, nil, err)) }
	}
	req, err := s.newRequest(m, back)
	return func() {
		defer s.requests.Done()
		var result json.RawMessage
		if err == nil {
			result, err = s.serveGuarded(ctx, m.ID, req)
		}
		withdrawn := errors.Is(context.Cause(ctx), errWithdrawn)
		finish()
		if !withdrawn {
			respond(wire.Response(m.ID, result, err))
		}
	}
}

// begin registers a request, so that a cancellation right behind it finds it.
func (s *session) begin(id json.RawMessage) (context.Context, func(), error) {
	key := string(id)
	limit := s.relay.Limits().CallsInFlight
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.hungUp.Err() != nil:
		return nil, nil, errors.New("the connection is closing, so the request did not run")
	case s.running[key] != nil:
		return nil, nil, wire.Errorf(wire.CodeInvalidRequest, "the id %s belongs to a request that is still running", id)
	case len(s.running) >= 2*limit: // the relay refuses calls first, and so leaves room for other requests
		return nil, nil, wire.Errorf(wire.CodeInvalidRequest, "more than %d requests are in flight (limits.callsInFlight)", limit)
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	s.running[key] = cancel
	s.requests.Add(1)
	return ctx, func() {
		s.mu.Lock()
		delete(s.running, key)
		s.mu.Unlock()
		cancel(nil)
	}, nil
}

// serveGuarded keeps a fault in one request from ending every client's connection.
func (s *session) serveGuarded(ctx context.Context, id json.RawMessage, req *relay.Request) (result json.RawMessage, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			s.relay.Logger().Error("a request failed", "method", req.Method, "fault", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("toolsift failed while serving %s; its log has the cause", req.Method)
		}
	}()
	if req.Modern {
		return s.serveModern(ctx, id, req)
	}
	return s.serveLegacy(ctx, req)
}

// take handles a notification, or the response to something that was asked.
func (s *session) take(m *wire.Message) {
	params, _ := wire.ParseObject(m.Params)
	switch m.Method {
	case "":
		s.mu.Lock()
		waiting := s.asked[string(m.ID)]
		delete(s.asked, string(m.ID))
		s.mu.Unlock()
		if waiting != nil {
			waiting <- m
		}
	case "notifications/cancelled":
		s.mu.Lock()
		cancel := s.running[string(params.Get("requestId"))]
		s.mu.Unlock()
		if cancel != nil {
			cancel(errWithdrawn)
		}
	default:
		s.relay.Notified(s.caller, m.Method, params)
	}
}

// ask sends a request to a legacy client and waits for its response.
func (s *session) ask(ctx context.Context, back route, method string, params json.RawMessage) (json.RawMessage, error) {
	response := make(chan *wire.Message, 1)
	s.mu.Lock()
	s.lastAsked++
	id := strconv.Itoa(s.lastAsked)
	s.asked[id] = response
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		delete(s.asked, id)
		s.mu.Unlock()
	}()

	back.out.post(&wire.Message{ID: []byte(id), Method: method, Params: params})
	select {
	case m := <-response:
		if m.Error != nil {
			return nil, m.Error
		}
		return m.Result, nil
	case <-ctx.Done():
		back.out.post(&wire.Message{Method: "notifications/cancelled", Params: []byte(`{"requestId":` + id + `}`)})
		return nil, ctx.Err()
	case <-back.open.Done():
		return nil, errGone
	case <-s.hungUp.Done():
		return nil, errGone
	}
}
