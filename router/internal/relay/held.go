package relay

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolsift/toolsift/router/internal/store"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// heldPrefix marks a requestState that only the process holding the request knows.
const heldPrefix = "held."

var errNoInput = errors.New(store.ReasonNoInput)

type serveFunc func(context.Context, *Request) (json.RawMessage, error)

// carry runs a request that may reach a server, within the client's limits and the relay's life.
func (r *Relay) carry(ctx context.Context, req *Request, serve serveFunc) (json.RawMessage, error) {
	if handle := req.Params.Text("requestState"); req.Modern && strings.HasPrefix(handle, heldPrefix) {
		return r.resumeHeld(ctx, req, handle)
	}
	size := 0
	for _, member := range req.Params {
		size += len(member.Value)
	}
	done, err := r.admit(req.Caller, size)
	if err != nil {
		return nil, err
	}
	parent := ctx
	if req.Modern {
		parent = context.WithoutCancel(ctx)
	}
	running, cancel := context.WithCancelCause(parent)
	detach := context.AfterFunc(r.ctx, func() { cancel(errors.New("toolsift shut down before the server answered")) })
	finish := func() {
		detach()
		cancel(nil)
		done()
	}
	if !req.Modern {
		defer finish()
		return serve(running, req)
	}

	h := &heldRequest{cancel: cancel, done: make(chan struct{}), asked: make(chan struct{}, 1), notify: req.Notify}
	inner := *req
	inner.Ask, inner.Notify = h.ask, h.relayNotification
	go func() {
		defer close(h.done)
		defer finish()
		defer func() {
			if fault := recover(); fault != nil {
				r.log.Error("a request failed", "method", req.Method, "fault", fault, "stack", string(debug.Stack()))
				h.err = fmt.Errorf("toolsift failed while serving %s; its log has the cause", req.Method)
			}
		}()
		h.result, h.err = serve(running, &inner)
	}()
	return r.attend(ctx, req, h)
}

// heldRequest is a modern client's request, kept running while the client
// fetches the input that a legacy server has asked for.
type heldRequest struct {
	cancel  context.CancelCauseFunc
	done    chan struct{}
	result  json.RawMessage
	err     error
	asked   chan struct{}
	binding string
	unpark  func()

	mu        sync.Mutex
	notify    func(method string, params json.RawMessage)
	questions wire.Object
	answers   []chan json.RawMessage
	// shown counts the questions that the client has been given.
	shown int
}

func (h *heldRequest) relayNotification(method string, params json.RawMessage) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.notify != nil {
		h.notify(method, params)
	}
}

func (h *heldRequest) ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	answer := make(chan json.RawMessage, 1)
	h.mu.Lock()
	index := len(h.answers)
	key := strconv.Itoa(index)
	h.questions, h.answers = h.questions.With(key, inputRequest(method, params)), append(h.answers, answer)
	h.mu.Unlock()
	select {
	case h.asked <- struct{}{}:
	default:
	}
	for done := h.done; ; done = nil {
		select {
		case result := <-answer:
			return result, nil
		case <-ctx.Done():
		case <-done:
		}
		// The question may be another call's. Once the client has it, its answer can still come.
		h.mu.Lock()
		withdrawn := ctx.Err() != nil || index >= h.shown
		if withdrawn {
			h.questions = h.questions.Without(key)
		}
		h.mu.Unlock()
		if withdrawn {
			return nil, cmp.Or(ctx.Err(), errors.New("the call ended before the client could be asked"))
		}
	}
}

// attend serves one round: it waits for the result, or for a question to put to the client.
func (r *Relay) attend(ctx context.Context, req *Request, h *heldRequest) (json.RawMessage, error) {
	for {
		h.mu.Lock()
		questions := h.questions
		if len(questions) > 0 {
			h.notify, h.shown = nil, len(h.answers)
		}
		h.mu.Unlock()
		if len(questions) > 0 {
			return inputRequired(questions, r.park(req, h)), nil
		}
		select {
		case <-h.asked:
		case <-h.done:
			return h.result, h.err
		case <-ctx.Done():
			h.cancel(context.Cause(ctx))
			<-h.done
			return h.result, h.err
		}
	}
}

func (r *Relay) park(req *Request, h *heldRequest) (handle string) {
	handle, h.binding = heldPrefix+rand.Text(), binding(req)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held[handle] = h
	expiry := time.AfterFunc(r.Config().ApprovalTimeout, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.held[handle] == h {
			delete(r.held, handle)
			h.cancel(errNoInput)
		}
	})
	h.unpark = func() {
		expiry.Stop()
		delete(r.held, handle)
	}
	return handle
}

func (r *Relay) resumeHeld(ctx context.Context, req *Request, handle string) (json.RawMessage, error) {
	claim := binding(req)
	r.mu.Lock()
	h := r.held[handle]
	if h == nil || h.binding != claim {
		r.mu.Unlock()
		return nil, errBadState()
	}
	h.unpark()
	r.mu.Unlock()

	h.mu.Lock()
	h.notify = req.Notify
	for _, response := range req.Params.Object("inputResponses") {
		if h.questions.Get(response.Name) != nil {
			index, _ := strconv.Atoi(response.Name)
			h.answers[index] <- response.Value
			h.questions = h.questions.Without(response.Name)
		}
	}
	h.mu.Unlock()
	return r.attend(ctx, req, h)
}
