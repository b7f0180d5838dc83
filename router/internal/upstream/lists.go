package upstream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolsift/toolsift/router/internal/upstream/transport"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// list is one of the four that a server may have.
type list int

const (
	tools list = iota
	prompts
	resources
	templates
	listCount
)

const (
	// The other lists may hold up a server's start for this long after its tools are known.
	listPatience = 2 * time.Second
	// A flood of list_changed causes a listing no more often than this.
	relistGap = 200 * time.Millisecond
)

func (l list) capability() string {
	return [...]string{"tools", "prompts", "resources", "resources"}[l]
}

func (l list) method() string {
	return [...]string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"}[l]
}

func (l list) key() string {
	return [...]string{"tools", "prompts", "resources", "resourceTemplates"}[l]
}

func (l list) in(s *Snapshot) *[]json.RawMessage {
	return [...]*[]json.RawMessage{&s.Tools, &s.Prompts, &s.Resources, &s.Templates}[l]
}

// follow publishes a new session's lists, and keeps them and the subscriptions current while it lasts.
func (s *Server) follow(ctx context.Context, live *session) error {
	live.listenForChanges(ctx)
	others := make(chan struct{}, listCount)
	for l := prompts; l < listCount; l++ {
		live.crew.Go(func() {
			s.refresh(live.ctx, live, l)
			others <- struct{}{}
			s.keepFresh(live, l)
		})
	}
	listed, err := live.fetch(ctx, tools)
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	for range listCount - 1 {
		select {
		case <-others:
		case <-patience.Done():
		}
	}
	hello, hash := live.hello.Load(), hashOf(listed)
	s.update(func(next *Snapshot) {
		next.Protocol, next.Capabilities, next.Instructions = hello.ProtocolVersion, hello.Capabilities, hello.Instructions
		next.Description, next.Listed = cmp.Or(s.spec.Description, hello.description()), true
		if next.ToolsHash != hash {
			next.Tools, next.ToolsHash = listed, hash
		}
	})
	live.crew.Go(func() { s.keepFresh(live, tools) })
	s.watchers.renew(live)
	return nil
}

func (s *Server) keepFresh(live *session, l list) {
	for {
		select {
		case <-live.stale[l]:
			s.refresh(live.ctx, live, l)
			transport.Sleep(live.ctx, relistGap)
		case <-live.ctx.Done():
			return
		}
	}
}

// Relist reads a connected server's prompts or resources again, if it does not announce their changes.
func (s *Server) Relist(ctx context.Context, capability string) {
	live := s.session()
	if live == nil || live.offers(capability, "listChanged") {
		return
	}
	var lists errgroup.Group
	for l := prompts; l < listCount; l++ {
		if l.capability() == capability {
			lists.Go(func() error { s.refresh(ctx, live, l); return nil })
		}
	}
	_ = lists.Wait()
}

// refresh keeps the old list if the new one cannot be had.
func (s *Server) refresh(ctx context.Context, live *session, l list) {
	ctx, cancel := context.WithTimeout(ctx, s.spec.StartTimeout)
	defer cancel()
	listed, err := live.fetch(ctx, l)
	if err != nil {
		if live.ctx.Err() == nil {
			s.log.Warn("a list cannot be read", "method", l.method(), "reason", err.Error())
		}
		return
	}
	if slices.EqualFunc(listed, *l.in(s.Snapshot()), func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
		return
	}
	hash := ""
	if l == tools {
		hash = hashOf(listed)
	}
	s.update(func(next *Snapshot) { *l.in(next), next.ToolsHash = listed, cmp.Or(hash, next.ToolsHash) })
	signal(s.dirty)
}

// fetch reads every page of a list.
func (c *session) fetch(ctx context.Context, l list) ([]json.RawMessage, error) {
	// A server that declares nothing at all may still have tools.
	declared, _ := wire.ParseObject(c.hello.Load().Capabilities)
	if !c.offers(l.capability(), "") && (l != tools || len(declared) > 0) {
		return nil, nil
	}
	limits := c.server.options.Limits
	var all []json.RawMessage
	var params wire.Object
	for size, cursors := 0, map[string]bool{}; ; {
		result, err := c.ownRequest(ctx, l.method(), params)
		if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.CodeMethodNotFound {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		page, err := wire.ParseObject(result)
		if err == nil && !wire.IsNull(page.Get(l.key())) {
			var entries []json.RawMessage
			entries, err = wire.Elements(page.Get(l.key()))
			all = append(all, entries...)
		}
		size += len(result)
		cursor := page.Text("nextCursor")
		switch {
		case err != nil:
			return nil, fmt.Errorf("its answer to %s is malformed: %w", l.method(), err)
		case len(all) > limits.CatalogTools:
			return nil, fmt.Errorf("it lists more than %d %s (limits.catalogTools)", limits.CatalogTools, l.key())
		case size > limits.CatalogBytes:
			return nil, fmt.Errorf("its %s take more than %d bytes (limits.catalogBytes)", l.key(), limits.CatalogBytes)
		case cursor == "":
			return all, nil
		case cursors[cursor]:
			return nil, fmt.Errorf("its %s never ends: the cursor %.100q comes twice", l.method(), cursor)
		}
		cursors[cursor] = true
		params = wire.Object{{Name: "cursor", Value: page.Get("nextCursor")}}
	}
}

func hashOf(definitions []json.RawMessage) string {
	hash := sha256.New()
	for _, definition := range definitions {
		hash.Write(definition)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
