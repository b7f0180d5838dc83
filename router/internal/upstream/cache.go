package upstream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/toolsift/toolsift/router/internal/upstream/transport"
	"github.com/toolsift/toolsift/router/internal/wire"
)

const cacheSpace = "catalog"

// cacheHead opens a cache entry. The four lists follow it in one JSON array.
type cacheHead struct {
	Format int
	// Setting is a hash of the environment and headers, which may decide what a server lists.
	Setting                             string
	Habits                              habits
	Protocol, Description, Instructions string
	Capabilities                        json.RawMessage
}

const cacheFormat = 1

func (s *Server) setting() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(wire.Marshal([]any{s.spec.Env, s.spec.Headers, s.spec.Description})))
}

func (s *Server) cached() bool { return s.options.Store != nil && s.spec.Transport != "builtin" }

// recall publishes what an earlier run stored. An entry that cannot be read is as good as none.
func (s *Server) recall(ctx context.Context) {
	if !s.cached() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	entry, _ := s.options.Store.Value(ctx, cacheSpace, Key(s.spec))
	parts, _ := wire.Elements(entry)
	var head cacheHead
	if len(parts) != 1+int(listCount) || json.Unmarshal(parts[0], &head) != nil || head.Format != cacheFormat || head.Setting != s.setting() {
		return
	}
	known := Snapshot{
		State: Starting, Listed: true, Protocol: head.Protocol, Capabilities: head.Capabilities,
		Description: cmp.Or(s.spec.Description, head.Description), Instructions: head.Instructions,
	}
	for l := range listCount {
		*l.in(&known), _ = wire.Elements(parts[1+l])
	}
	known.ToolsHash = hashOf(known.Tools)
	if s.spec.Lazy {
		known.State = Idle
	}
	s.update(func(next *Snapshot) { *next, s.habits = known, head.Habits })
	s.stored = fingerprintOf(&known, parts[0])
}

// keepCache writes the lists when they have changed, off the path of any call.
func (s *Server) keepCache() {
	for s.cached() {
		select {
		case <-s.dirty:
			// A large entry waits until the relay has indexed the same tools.
			transport.Sleep(s.crew.Context, time.Duration(len(s.Snapshot().Tools))*100*time.Microsecond)
			s.remember()
			transport.Sleep(s.crew.Context, time.Second)
		case <-s.crew.Context.Done():
			if len(s.dirty) > 0 {
				s.remember()
			}
			return
		}
	}
}

func (s *Server) remember() {
	s.mu.Lock()
	now, known := s.Snapshot(), s.habits
	s.mu.Unlock()
	if !now.Listed {
		return
	}
	head := wire.Marshal(cacheHead{cacheFormat, s.setting(), known, now.Protocol, now.Description, now.Instructions, now.Capabilities})
	fingerprint := fingerprintOf(now, head)
	if fingerprint == s.stored {
		return
	}
	parts := [][]byte{[]byte("["), head}
	for l := range listCount {
		parts = append(parts, []byte(",["))
		for i, definition := range *l.in(now) {
			parts = append(parts, []byte(",")[:min(i, 1)], definition)
		}
		parts = append(parts, []byte("]"))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := s.options.Store.SetValue(ctx, cacheSpace, Key(s.spec), bytes.Join(append(parts, []byte("]")), nil)); err != nil {
		s.log.Warn("the catalog cannot be cached", "reason", err.Error())
		return
	}
	s.stored = fingerprint
}

func fingerprintOf(of *Snapshot, head []byte) string {
	return string(head) + of.ToolsHash + hashOf(of.Prompts) + hashOf(of.Resources) + hashOf(of.Templates)
}
