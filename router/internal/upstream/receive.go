package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/toolsift/toolsift/router/internal/wire"
)

// maxQuestions bounds a server's open requests.
const maxQuestions = 256

// codeURLElicitation is the error by which a legacy server sends the user to a web page first.
const codeURLElicitation = -32042

// receive runs on the connection's reader, so nothing in it may block.
func (c *session) receive(m *wire.Message, parent json.RawMessage) {
	c.received.Add(1)
	switch {
	case m.Method == "" && m.Error != nil:
		if open := c.lookup(m.ID); open != nil && m.Error.Code == codeURLElicitation {
			data, _ := wire.ParseObject(m.Error.Data)
			elicitations, _ := wire.Elements(data.Get("elicitations"))
			for _, elicitation := range elicitations {
				c.expectCompletion(elicitation, open.request)
			}
		}
		c.finish(parseID(m.ID), nil, m.Error, true)
	case m.Method == "":
		c.finish(parseID(m.ID), m.Result, nil, true)
	case m.Method == "ping" && m.IsRequest():
		c.post(&wire.Message{ID: m.ID})
	case m.IsRequest():
		c.question(m, parent)
	default:
		c.notification(m, parent)
	}
}

func (c *session) notification(m *wire.Message, parent json.RawMessage) {
	params, _ := wire.ParseObject(m.Params)
	switch m.Method {
	case "notifications/progress":
		if open := c.lookup(params.Get("progressToken")); open != nil && open.token != nil {
			open.clock.extend()
			open.notify(m.Method, params.With("progressToken", open.token).JSON())
		}
	case "notifications/cancelled":
		c.mu.Lock()
		defer c.mu.Unlock()
		if withdraw := c.questions[string(params.Get("requestId"))]; withdraw != nil {
			withdraw()
		}
	case "notifications/tools/list_changed":
		signal(c.stale[tools])
	case "notifications/prompts/list_changed":
		signal(c.stale[prompts])
	case "notifications/resources/list_changed":
		signal(c.stale[resources])
		signal(c.stale[templates])
	case "notifications/resources/updated":
		c.server.watchers.deliver(params)
	case "notifications/subscriptions/acknowledged":
		if parent == nil {
			parent = params.Object("_meta").Get(wire.MetaSubscription)
		}
		if open := c.lookup(parent); open != nil && open.request.own {
			open.notify(m.Method, m.Params)
		}
	case "notifications/elicitation/complete":
		c.mu.Lock()
		notify := c.completions[params.Text("elicitationId")]
		delete(c.completions, params.Text("elicitationId"))
		c.mu.Unlock()
		if notify != nil {
			notify(m.Method, m.Params)
		}
	default:
		// Other names, such as toolsift/changed, are not a server's to use.
		if strings.HasPrefix(m.Method, "notifications/") {
			c.aside(m, params, parent)
		}
	}
}

// aside passes on a log or other notification if it can only be one caller's.
func (c *session) aside(m *wire.Message, params wire.Object, parent json.RawMessage) {
	isLog := m.Method == "notifications/message"
	from := c.origin(parent)
	if open := from.sole(); open != nil && (parent != nil || !c.sharedLately(open.request.Owner)) {
		if !isLog || open.request.wantsLog(params.Text("level")) {
			open.notify(m.Method, m.Params)
		}
	} else if notify := c.server.options.Notify; notify != nil {
		notify(m.Method, m.Params)
	} else if isLog {
		c.noise.Do(func() { c.server.log.Debug("server log", "params", clip(m.Params)) })
	}
}

func (c *session) lookup(id json.RawMessage) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls[parseID(id)]
}

func (open *call) notify(method string, params json.RawMessage) {
	if open.request.Notify != nil {
		open.request.Notify(method, params)
	}
}

// question answers a legacy server's request.
func (c *session) question(m *wire.Message, parent json.RawMessage) {
	ctx, withdraw := context.WithCancel(c.crew.Context)
	c.mu.Lock()
	crowded := len(c.questions) >= maxQuestions || c.questions[string(m.ID)] != nil
	if !crowded {
		c.questions[string(m.ID)] = withdraw
	}
	c.mu.Unlock()
	if crowded {
		withdraw()
		c.post(wire.Response(m.ID, nil, wire.Errorf(wire.CodeInternal, "too many of this server's requests are open")))
		return
	}
	from := c.origin(parent)
	c.crew.Go(func() {
		defer withdraw()
		result, err := c.put(ctx, m, from)
		c.mu.Lock()
		delete(c.questions, string(m.ID))
		c.mu.Unlock()
		if ctx.Err() == nil {
			c.post(wire.Response(m.ID, result, err))
		}
	})
}

// put hands a server's request to the one client that it can be meant for.
func (c *session) put(ctx context.Context, m *wire.Message, from origin) (result json.RawMessage, err error) {
	if len(from.calls) == 0 && len(from.abandoned) == 0 {
		return c.server.options.Ask.ask(ctx, m.Method, m.Params)
	}
	suspects := from.narrow(ctx)
	if len(suspects) == 0 {
		return nil, wire.Errorf(wire.CodeInternal,
			"toolsift cannot tell which of its callers this %s is for, and asked none; try the call again", m.Method)
	}
	// The request stays open for as long as any of the calls does.
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	c.crew.Go(func() {
		defer cancel()
		for _, open := range suspects {
			select {
			case <-open.done:
			case <-asking.Done():
			}
		}
	})
	for _, open := range suspects {
		open.clock.pause()
		defer open.clock.resume()
	}
	// It goes by way of the newest call, or of an older one if that ends and closes the way.
	for _, open := range slices.Backward(suspects) {
		c.expectCompletion(m.Params, open.request)
		result, err = open.request.Ask.ask(asking, m.Method, m.Params)
		if _, refused := errors.AsType[*wire.Error](err); err == nil || refused || asking.Err() != nil {
			break
		}
	}
	return result, err
}

// expectCompletion notes who was sent to a URL, as the notification that they are done names no call.
func (c *session) expectCompletion(elicitation json.RawMessage, r *Request) {
	fields, _ := wire.ParseObject(elicitation)
	if id := fields.Text("elicitationId"); id != "" && r.Notify != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.completions) >= maxQuestions {
			clear(c.completions)
		}
		c.completions[id] = r.Notify
	}
}

// logLevel is the level that a legacy session has been set to.
type logLevel struct {
	sync.Mutex
	name string
}

func severity(level string) int {
	return slices.Index([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level)
}

// requestLogs lowers a legacy session's level to a caller's. Each caller's own level is applied here.
func (c *session) requestLogs(ctx context.Context, level string) {
	if level == "" || c.modern() {
		return
	}
	c.logLevel.Lock()
	defer c.logLevel.Unlock()
	if c.logLevel.name != "" && severity(c.logLevel.name) <= severity(level) {
		return
	}
	c.logLevel.name = level
	if c.offers("logging", "") {
		ctx, cancel := context.WithTimeout(ctx, probePatience)
		defer cancel()
		_, _ = c.ownRequest(ctx, "logging/setLevel", wire.Object{{Name: "level", Value: wire.Quote(level)}})
	}
}

// wantsLog follows each era's default: a modern client gets no logs unless it names a level.
func (r *Request) wantsLog(level string) bool {
	if r.LogLevel == "" {
		return !r.PassInput
	}
	return severity(level) >= severity(r.LogLevel)
}
