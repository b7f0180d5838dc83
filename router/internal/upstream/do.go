package upstream

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/toolsift/toolsift/router/internal/upstream/transport"
	"github.com/toolsift/toolsift/router/internal/wire"
)

var (
	// ErrNotSent marks a request that the server has not acted on.
	ErrNotSent = transport.ErrNotSent
	// ErrOutcomeUnknown marks a request that may have run: the server ended, took too long, or gave an unusable answer.
	ErrOutcomeUnknown = errors.New("outcome unknown")
)

// maxRounds bounds how often a modern server may ask for input in one call.
const maxRounds = 32

// AskFunc puts a server's request (elicitation, sampling, roots) to a client. It
// refuses one that the client has no capability for, and returns when ctx ends.
type AskFunc func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)

// Request is a caller's request.
type Request struct {
	Method string
	// Params are as the client sent them, under the server's own names. Do rewrites the protocol's keys in _meta.
	Params wire.Object
	// Caller is the same for all of one client's requests. What a server says during a call never reaches another.
	Caller string
	// Owner is the same for clients that are one person's.
	Owner string
	// Capabilities and LogLevel are the client's.
	Capabilities json.RawMessage
	LogLevel     string
	// Notify takes progress, under the client's own token, and logs. It must not block.
	Notify func(method string, params json.RawMessage)
	// Ask may be called several times at once.
	Ask AskFunc
	// PassInput says that the client is modern, and takes a modern server's input_required result as it is.
	PassInput bool

	// own marks a request that the relay makes for itself.
	own bool
}

// Do sends a request, at most once, and returns the result as the server sent
// it. It waits for a server that is starting, and cancels upstream when ctx ends.
// An error is the server's own *wire.Error, or is ErrNotSent, ErrOutcomeUnknown or ctx.Err().
func (s *Server) Do(ctx context.Context, r Request) (json.RawMessage, error) {
	s.hold()
	defer s.release()
	for round := 0; ; round++ {
		result, err := s.send(ctx, &r)
		if err != nil {
			return nil, s.describe(ctx, err)
		}
		if r.PassInput || !bytes.Contains(result, []byte(`"input_required"`)) {
			return result, nil
		}
		fields, _ := wire.ParseObject(result)
		if fields.Text("resultType") != "input_required" || s.Snapshot().Protocol != wire.Modern {
			return result, nil
		}
		if round == maxRounds {
			return nil, s.describe(ctx, fmt.Errorf("it asked for input %d times in one call", maxRounds))
		}
		if r.Params, err = supplyInput(ctx, &r, fields, round); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, wire.Errorf(wire.CodeInternal, "server %q needs input that the client did not give: %v", s.spec.Name, err)
		}
	}
}

func (s *Server) send(ctx context.Context, r *Request) (result json.RawMessage, err error) {
	err = s.withSession(ctx, func(live *session) (err error) {
		s.changeEra(live, r)
		result, err = live.timed(ctx, r)
		return err
	})
	return result, err
}

// withSession tries again only when the transport vouches that the server has not seen the request.
func (s *Server) withSession(ctx context.Context, try func(*session) error) error {
	for attempt := 1; ; attempt++ {
		live, err := s.acquire(ctx)
		if err != nil {
			return err
		}
		if err = try(live); !errors.Is(err, transport.ErrGone) || attempt > 3 {
			return err
		}
		// A pipe that takes no more is about to be reported, with the exit status.
		select {
		case <-live.ctx.Done():
		case <-ctx.Done():
		}
	}
}

// changeEra restarts a local server of both eras in that of its first caller,
// before there is state to lose. A tool that was written for legacy elicitation or
// sampling fails in a modern session, and a modern caller is best served in one.
func (s *Server) changeEra(live *session, r *Request) {
	if live.used.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	askable := offers(r.Capabilities, "elicitation", "") || offers(r.Capabilities, "sampling", "")
	if s.spec.Transport == "stdio" && s.spec.Protocol == "" && s.habits.Both && !s.eraChosen &&
		(live.modern() && !r.PassInput && askable || !live.modern() && r.PassInput) {
		s.habits.Legacy = !r.PassInput
		live.end(errRestarted)
	}
	// Only now, or a second caller could send on the session just before it ends.
	s.eraChosen = true
	live.used.Store(true)
}

func (c *session) timed(ctx context.Context, r *Request) (json.RawMessage, error) {
	ctx, clock := startClock(ctx, c.server.spec.CallTimeout)
	defer clock.stop()
	c.requestLogs(ctx, r.LogLevel)
	result, err := c.roundTrip(ctx, r, clock)
	if _, late := errors.AsType[timeoutError](context.Cause(ctx)); late && err != nil {
		c.checkAlive()
	}
	return result, err
}

// checkAlive ends a session on which nothing at all arrives any more.
func (c *session) checkAlive() {
	if c.checking.Swap(true) {
		return
	}
	c.crew.Go(func() {
		defer c.checking.Store(false)
		patience := max(c.server.spec.CallTimeout, 5*time.Second)
		ctx, cancel := context.WithTimeout(c.ctx, patience)
		defer cancel()
		method, before := "ping", c.received.Load()
		if c.modern() {
			method = "server/discover"
		}
		if _, err := c.ownRequest(ctx, method, nil); err != nil && ctx.Err() != nil && c.received.Load() == before {
			c.end(fmt.Errorf("it answered nothing, not even a ping, for %s", patience))
		}
	})
}

// describe gives an error the form that Do promises.
func (s *Server) describe(ctx context.Context, err error) error {
	switch _, answered := errors.AsType[*wire.Error](err); {
	case answered:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrNotSent):
		return fmt.Errorf("server %q did not get the call: %w", s.spec.Name, err)
	}
	return fmt.Errorf("server %q: %w: %w. The call may have run and was not repeated; check its effect before you try again",
		s.spec.Name, ErrOutcomeUnknown, err)
}

// supplyInput asks a legacy client for what a modern server needs, and returns the params of the repeat.
func supplyInput(ctx context.Context, r *Request, result wire.Object, round int) (wire.Object, error) {
	params := r.Params.Without("inputResponses", "requestState")
	if state := result.Get("requestState"); state != nil {
		params = params.With("requestState", state)
	}
	var responses wire.Object
	for _, wanted := range result.Object("inputRequests") {
		request, _ := wire.ParseObject(wanted.Value)
		response, err := r.Ask.ask(ctx, request.Text("method"), withElicitationID(request.Get("params")))
		if err != nil {
			return nil, err
		}
		responses = append(responses, wire.Member{Name: wanted.Name, Value: response})
	}
	if responses == nil {
		// The server is busy, and wants to be asked again.
		transport.Sleep(ctx, min(50*time.Millisecond<<min(round, 8), 5*time.Second))
		return params, nil
	}
	return params.With("inputResponses", responses.JSON()), nil
}

// withElicitationID adds what only the legacy revision requires of an elicitation by URL.
func withElicitationID(params json.RawMessage) json.RawMessage {
	fields, _ := wire.ParseObject(params)
	if fields.Text("mode") != "url" || fields.Get("elicitationId") != nil {
		return params
	}
	return fields.With("elicitationId", wire.Quote(rand.Text())).JSON()
}

func (f AskFunc) ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	if f == nil || method != "elicitation/create" && method != "sampling/createMessage" && method != "roots/list" {
		return nil, wire.Errorf(wire.CodeMethodNotFound, "no client here can answer %.100q", method)
	}
	return f(ctx, method, params)
}
