package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/toolsift/toolsift/router/internal/upstream/oauth"
	"github.com/toolsift/toolsift/router/internal/upstream/process"
	"github.com/toolsift/toolsift/router/internal/upstream/transport"
)

// habits are what earlier connections have shown about a server.
type habits struct {
	// Legacy skips the modern probe, and SSE skips Streamable HTTP.
	Legacy, SSE bool
	// Both says that the server speaks both eras.
	Both bool
}

// connect returns a session whose lists have been published.
func (s *Server) connect(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.spec.StartTimeout,
		fmt.Errorf(`it was not ready within %s; raise "startTimeout" if it needs longer`, s.spec.StartTimeout))
	defer cancel()
	s.mu.Lock()
	known := s.habits
	s.mu.Unlock()
	mark := s.stderr.mark()

	live, err := s.open(ctx, known)
	if other, ok := s.alternative(known, err); ok {
		// If time has run out, the next attempt begins with the alternative.
		known = other
		if ctx.Err() == nil {
			mark = s.stderr.mark()
			var again error
			if live, again = s.open(ctx, other); again == nil || s.spec.URL == "" || isDeclined(again) {
				err = again
			}
			known = habits{SSE: other.SSE && err == nil}
		}
	}
	if err == nil {
		known.Legacy, known.Both = !live.modern(), live.both || known.Both && !live.modern()
		if err = s.follow(ctx, live); err != nil {
			live.close()
		}
	}
	s.mu.Lock()
	s.habits = known
	s.mu.Unlock()
	if err != nil {
		return nil, s.explain(err, mark)
	}
	signal(s.dirty)
	return live, nil
}

// alternative returns the other way to reach a server after a failed handshake, if there is one.
func (s *Server) alternative(tried habits, err error) (habits, bool) {
	switch {
	case err == nil || isDeclined(err):
		return tried, false
	case s.spec.Transport == "auto":
		return habits{SSE: !tried.SSE}, !errors.Is(err, transport.ErrGone)
	}
	// Some legacy servers exit or hang on a first message that they do not know.
	return habits{Legacy: true}, errors.Is(err, errProbeFatal)
}

func isDeclined(err error) bool {
	status := transport.Status(err)
	return errors.Is(err, transport.ErrDeclined) || status == http.StatusUnauthorized || status == http.StatusForbidden
}

// explain adds what the server last wrote to stderr, which is usually the real cause.
func (s *Server) explain(err error, mark int64) error {
	if transport.Status(err) != 0 && isDeclined(err) {
		return fmt.Errorf(`%w; check the credentials in "headers"`, err)
	}
	if last := s.stderr.summary(mark); last != "" {
		return fmt.Errorf("%w; its stderr ends: %s", err, last)
	}
	return err
}

// open dials the server and shakes hands.
func (s *Server) open(ctx context.Context, known habits) (*session, error) {
	live := newSession(s)
	conn, err := s.dial(ctx, known, live)
	if err != nil {
		live.end(err)
		return nil, err
	}
	live.conn = conn
	close(live.dialled)
	if err := live.greet(ctx, known); err != nil {
		live.close()
		return nil, err
	}
	return live, nil
}

func (s *Server) dial(ctx context.Context, known habits, live *session) (transport.Conn, error) {
	r := live.receiver()
	switch kind := s.spec.Transport; {
	case kind == "builtin" && s.options.Builtin != nil:
		return transport.InProcess(s.options.Builtin, r), nil
	case kind == "ws":
		return transport.WebSocket(ctx, s.remote, r)
	case kind == "sse", kind == "auto" && known.SSE:
		return transport.SSE(ctx, s.remote, r)
	case kind == "http", kind == "auto":
		live.streamable = true
		return transport.Streamable(s.remote, r), nil
	case kind == "stdio":
		return transport.Command(process.Command{
			Name: s.spec.Command, Args: s.spec.Args, Dir: s.spec.Cwd,
			Env: environment(s.spec, s.options.ConfigPath), Stderr: s.stderr,
		}, r)
	}
	return nil, fmt.Errorf("there is no transport %q", s.spec.Transport)
}

// connectRemote sets up the HTTP client that all connections share, and returns its undoing.
func (s *Server) connectRemote() func() {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	// A call on a connection that the server is just closing has an unknown outcome, and Node
	// and uvicorn close theirs after five idle seconds.
	pool.MaxIdleConnsPerHost, pool.IdleConnTimeout = 64, 4*time.Second
	s.remote = transport.Remote{URL: s.spec.URL, Transport: pool, Header: http.Header{}}
	s.remote.Header.Set("User-Agent", strings.TrimSuffix("toolsift/"+s.options.Version, "/"))
	for name, value := range s.spec.Headers {
		s.remote.Header.Set(name, value)
	}
	if s.options.Store != nil && oauth.Applies(s.spec) {
		s.bearer = oauth.NewBearer(s.spec, s.options.Store, pool)
		s.remote.Transport = s.bearer
	}
	return pool.CloseIdleConnections
}
