// Package upstream runs one MCP server, of either era and on any transport, behind
// one way to call it. It starts the server again when it ends, keeps its lists
// current, and never sends a call twice.
package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolsift/toolsift/router/config"
	"github.com/toolsift/toolsift/router/internal/store"
	"github.com/toolsift/toolsift/router/internal/upstream/oauth"
	"github.com/toolsift/toolsift/router/internal/upstream/transport"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// The timeouts of a server whose entry names none. A first npx or uvx run has a download to make.
const (
	defaultStartTimeout = 2 * time.Minute
	defaultCallTimeout  = 10 * time.Minute
	defaultIdleTimeout  = 10 * time.Minute
)

// The states of a server.
const (
	Starting = "starting"
	Ready    = "ready"
	// Idle is a lazy server that the next call will start.
	Idle = "idle"
	Down = "down"
)

// Options are what a Server needs from its surroundings. All may be left out.
type Options struct {
	Logger  *slog.Logger
	Limits  config.Limits
	Version string
	// ConfigPath is added to the children's TOOLSIFT_PARENT_CONFIGS.
	ConfigPath string
	// Store keeps lists, the era and OAuth tokens from one run to the next.
	Store *store.Store
	// Changed is called when the Snapshot has changed. It must not block.
	Changed func()
	// Ask and Notify take the requests and notifications that belong to no call. A
	// relay with several callers leaves them nil, as it cannot tell whose they are.
	Ask    AskFunc
	Notify func(method string, params json.RawMessage)
	// Capabilities returns those of the only client, or nil if they are not known. It may wait a moment.
	Capabilities func(context.Context) json.RawMessage
	// Builtin is the server, for the transport "builtin". It speaks as on stdio.
	Builtin func(ctx context.Context, in io.Reader, out io.Writer) error
}

// Snapshot is what is known of a server at one moment. It must not be changed.
type Snapshot struct {
	State string
	// Reason says why the server is down or starting again. It may quote the server's stderr.
	Reason string
	// Protocol is the revision in use.
	Protocol                  string
	Description, Instructions string
	Capabilities              json.RawMessage
	// The lists hold each definition as the server sent it. They outlast the connection.
	Tools, Prompts, Resources, Templates []json.RawMessage
	// Listed says that the lists are known, from the server or from the cache.
	Listed    bool
	ToolsHash string
	// Restarts counts the connections after the first.
	Restarts int
}

// Offers reports whether the server declares a capability or, given a feature
// such as "subscribe", that feature of it.
func (s *Snapshot) Offers(capability, feature string) bool {
	return offers(s.Capabilities, capability, feature)
}

func offers(capabilities json.RawMessage, capability, feature string) bool {
	all, _ := wire.ParseObject(capabilities)
	if feature == "" {
		return !wire.IsNull(all.Get(capability))
	}
	return string(all.Object(capability).Get(feature)) == "true"
}

// Server is one supervised MCP server.
type Server struct {
	spec     config.Server
	options  Options
	log      *slog.Logger
	stderr   *tail
	remote   transport.Remote
	bearer   *oauth.Bearer
	crew     *transport.Crew
	snapshot atomic.Pointer[Snapshot]
	// wake asks the supervisor for a connection, restart for a new one, and dirty for the cache to be written.
	wake, restart, dirty chan struct{}
	watchers             watchers
	mirrors              atomic.Pointer[mirrors]
	// stored is the fingerprint of the cache entry.
	stored string

	mu   sync.Mutex
	live *session
	// settled is closed, and replaced, when an attempt to connect has ended.
	settled  chan struct{}
	failure  error
	failedAt time.Time
	// users counts the calls and subscriptions that keep a lazy server up.
	users    int
	lastUsed time.Time
	habits   habits
	// eraChosen says that a first caller has come.
	eraChosen bool
}

// Start returns at once, with the server starting or, if lazy and cached, idle.
func Start(spec config.Server, o Options) *Server {
	spec.StartTimeout = cmp.Or(spec.StartTimeout, defaultStartTimeout)
	if spec.Transport == "builtin" {
		// Its tools have timeouts of their own.
		spec.CallTimeout = cmp.Or(spec.CallTimeout, 24*time.Hour)
	}
	spec.CallTimeout = cmp.Or(spec.CallTimeout, defaultCallTimeout)
	spec.IdleTimeout = cmp.Or(spec.IdleTimeout, defaultIdleTimeout)
	o.Limits = cmp.Or(o.Limits, config.Default().Limits)
	s := &Server{
		spec: spec, options: o, crew: transport.NewCrew(),
		log:  cmp.Or(o.Logger, slog.New(slog.DiscardHandler)).With("server", spec.Name),
		wake: make(chan struct{}, 1), restart: make(chan struct{}, 1), dirty: make(chan struct{}, 1),
		settled: make(chan struct{}),
	}
	s.stderr = newTail(s.log)
	s.snapshot.Store(&Snapshot{State: Starting, Description: spec.Description})
	s.crew.Go(s.supervise)
	return s
}

// Key names the server that stored state belongs to: two projects' "db" are different servers.
func Key(spec config.Server) string {
	sum := sha256.Sum256(wire.Marshal(append([]string{spec.URL, spec.Builtin, spec.Root, spec.Cwd, spec.Command}, spec.Args...)))
	return fmt.Sprintf("%s@%x", spec.Name, sum[:8])
}

// Snapshot returns the present state. Two calls give the same pointer if nothing changed in between.
func (s *Server) Snapshot() *Snapshot { return s.snapshot.Load() }

// Stderr returns the end of what the server's processes wrote there.
func (s *Server) Stderr() string { return s.stderr.String() }

// Restart ends the connection, if there is one, and makes another. Open calls fail.
func (s *Server) Restart() { signal(s.restart) }

// RootsChanged tells a legacy server to ask for the roots again. A modern one asks with each call.
func (s *Server) RootsChanged() {
	if live := s.session(); live != nil && !live.modern() {
		live.post(&wire.Message{Method: "notifications/roots/list_changed"})
	}
}

// Close fails the open calls, and returns when the server's processes are gone.
func (s *Server) Close() { s.crew.Stop() }

func (s *Server) session() *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live
}

// update publishes a changed copy of the snapshot.
func (s *Server) update(change func(*Snapshot)) {
	s.mu.Lock()
	next := *s.snapshot.Load()
	change(&next)
	s.snapshot.Store(&next)
	s.mu.Unlock()
	if s.options.Changed != nil {
		s.options.Changed()
	}
}

var errClosed = errors.New("it was stopped")

func signal(flag chan<- struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}
