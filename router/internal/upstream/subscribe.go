package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/toolsift/toolsift/router/internal/upstream/transport"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// watchers joins callers' subscriptions, so that the server has one for each resource.
type watchers struct {
	mu    sync.Mutex
	byURI map[string]*watch
}

type watch struct {
	uri string
	// listeners is guarded by watchers.mu.
	listeners map[*func(json.RawMessage)]bool
	// turn orders the requests for this resource, and guards on and stop.
	turn sync.Mutex
	on   *session
	stop func()
}

// Subscribe has updated called, with the notification's params, whenever a
// resource changes, until cancel is called. The subscription outlasts restarts of
// the server, and keeps a lazy one up. updated must not block. Errors are as from Do.
func (s *Server) Subscribe(ctx context.Context, uri string, updated func(params json.RawMessage)) (cancel func(), err error) {
	s.hold()
	w := s.watchers.join(uri, &updated)
	cancel = sync.OnceFunc(func() {
		s.release()
		s.watchers.leave(w, &updated)
		s.crew.Go(func() { s.watchers.retire(w) })
	})
	err = s.withSession(ctx, func(live *session) error {
		limited, clock := startClock(ctx, s.spec.CallTimeout)
		defer clock.stop()
		return w.subscribe(limited, live)
	})
	if err != nil {
		cancel()
		return nil, s.describe(ctx, err)
	}
	return cancel, nil
}

func (ws *watchers) join(uri string, listener *func(json.RawMessage)) *watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byURI == nil {
		ws.byURI = map[string]*watch{}
	}
	if ws.byURI[uri] == nil {
		ws.byURI[uri] = &watch{uri: uri, listeners: map[*func(json.RawMessage)]bool{}}
	}
	ws.byURI[uri].listeners[listener] = true
	return ws.byURI[uri]
}

func (ws *watchers) leave(w *watch, listener *func(json.RawMessage)) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(w.listeners, listener)
}

// retire ends the server's subscription if nobody listens. One who joins meanwhile waits for the turn and subscribes anew.
func (ws *watchers) retire(w *watch) {
	w.turn.Lock()
	defer w.turn.Unlock()
	if ws.unheard(w) && w.on != nil {
		w.stop()
		w.on = nil
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(w.listeners) == 0 && w.on == nil && ws.byURI[w.uri] == w {
		delete(ws.byURI, w.uri)
	}
}

func (ws *watchers) unheard(w *watch) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return len(w.listeners) == 0
}

// renew makes the subscriptions again on a new session.
func (ws *watchers) renew(live *session) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byURI {
		if len(w.listeners) == 0 {
			continue
		}
		live.crew.Go(func() {
			ctx, cancel := context.WithTimeout(live.ctx, live.server.spec.CallTimeout)
			defer cancel()
			if err := w.subscribe(ctx, live); err != nil && live.ctx.Err() == nil {
				live.server.log.Warn("a subscription cannot be renewed", "uri", w.uri, "reason", err.Error())
			}
			ws.retire(w)
		})
	}
}

// deliver tells those who watch a resource, or one above it.
func (ws *watchers) deliver(params wire.Object) {
	params = params.WithMeta(params.Object("_meta").Without(wire.MetaSubscription))
	uri, raw := params.Text("uri"), params.JSON()
	ws.mu.Lock()
	var listeners []func(json.RawMessage)
	for watched, w := range ws.byURI {
		if uri == watched || strings.HasPrefix(uri, strings.TrimSuffix(watched, "/")+"/") {
			for listener := range w.listeners {
				listeners = append(listeners, *listener)
			}
		}
	}
	ws.mu.Unlock()
	for _, listener := range listeners {
		listener(raw)
	}
}

func (w *watch) subscribe(ctx context.Context, live *session) (err error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.on == live {
		return nil
	}
	params := wire.Object{{Name: "uri", Value: wire.Quote(w.uri)}}
	stop := func() {
		ctx, cancel := context.WithTimeout(live.ctx, 10*time.Second)
		defer cancel()
		_, _ = live.ownRequest(ctx, "resources/unsubscribe", params)
	}
	if live.modern() {
		stop, err = live.listen(ctx, map[string]any{"resourceSubscriptions": []string{w.uri}}, func() {})
	} else {
		_, err = live.roundTrip(ctx, &Request{Method: "resources/subscribe", Params: params, own: true}, nil)
	}
	if err != nil {
		stop()
		return err
	}
	w.on, w.stop = live, stop
	return nil
}

// listenForChanges asks a modern server to announce changes to its lists. A legacy one does so unasked.
func (c *session) listenForChanges(ctx context.Context) {
	wanted := map[string]any{}
	for l := range listCount {
		if c.modern() && c.offers(l.capability(), "listChanged") {
			wanted[l.capability()+"ListChanged"] = true
		}
	}
	if len(wanted) == 0 {
		return
	}
	// Listing after the acknowledgement misses no change, but a server that sends none is still of use.
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	_, _ = c.listen(ctx, wanted, func() {
		for _, flag := range c.stale {
			signal(flag)
		}
	})
}

// listen keeps a subscriptions/listen open until stop, and calls resumed after each
// gap. It returns when the server first acknowledges or refuses it, or ctx ends.
func (c *session) listen(ctx context.Context, wanted map[string]any, resumed func()) (stop func(), err error) {
	life, stop := context.WithCancel(c.ctx)
	first := make(chan error, 1)
	report := func(err error) {
		select {
		case first <- err:
		default:
		}
	}
	c.crew.Go(func() {
		for round, failures := 0, 0; ; round++ {
			began := time.Now()
			_, err := c.roundTrip(life, &Request{
				Method: "subscriptions/listen", Params: wire.Object{{Name: "notifications", Value: wire.Marshal(wanted)}}, own: true,
				Notify: func(_ string, acknowledgement json.RawMessage) {
					if report(checkGranted(wanted, acknowledgement)); round > 0 {
						resumed()
					}
				},
			}, nil)
			report(err)
			if failures++; time.Since(began) > steady {
				failures = 0
			}
			if _, refused := errors.AsType[*wire.Error](err); refused && round == 0 || !transport.Sleep(life, backoff(failures)) {
				return
			}
		}
	})
	select {
	case err = <-first:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return stop, err
}

// checkGranted fails if a server has left a resource out of its acknowledgement.
func checkGranted(wanted map[string]any, acknowledgement json.RawMessage) error {
	params, _ := wire.ParseObject(acknowledgement)
	granted, _ := wire.Elements(params.Object("notifications").Get("resourceSubscriptions"))
	if uris, ok := wanted["resourceSubscriptions"]; ok && len(granted) == 0 {
		return wire.Errorf(wire.CodeInvalidParams, "the server does not report changes to %.500q", uris)
	}
	return nil
}
