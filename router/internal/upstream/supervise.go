package upstream

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/toolsift/toolsift/router/internal/upstream/transport"
)

const (
	minBackoff = 250 * time.Millisecond
	maxBackoff = time.Minute
	// A server that ran for this long starts again without delay.
	steady = 10 * time.Second
	// One that stops again after this many short runs counts as down while it waits.
	crashLoop = 2
	// For this long after a failed start, calls are refused rather than cause another.
	coolOff = time.Second
)

var (
	errIdle      = errors.New("it was idle")
	errRestarted = errors.New("it was restarted")
)

// supervise keeps the server connected until Close.
func (s *Server) supervise() {
	ctx := s.crew.Context
	defer s.connectRemote()()
	s.recall(ctx)
	s.crew.Go(s.keepCache)
	asleep := s.spec.Lazy && s.Snapshot().Listed
	for failures, connections := 0, 0; ; {
		if asleep {
			s.setState(Idle, "")
			if !s.pause(nil, nil) {
				return
			}
			s.setState(Starting, "")
		}
		live, err := s.connect(ctx)
		if ctx.Err() != nil && err != nil {
			return
		}
		s.settle(live, err, connections)
		if err == nil {
			connections++
			since := time.Now()
			if err = s.attend(live); time.Since(since) > steady {
				failures = 0
			}
		}
		if ctx.Err() != nil {
			return
		}
		if asleep = errors.Is(err, errIdle); asleep || errors.Is(err, errRestarted) {
			failures = 0
			continue
		}
		if live == nil {
			failures = max(failures, 1)
		} else if failures >= crashLoop {
			s.setState(Down, "it keeps stopping: "+s.explain(err, 0).Error())
		}
		if failures++; failures > 1 && !s.pause(time.After(backoff(failures-1)), err) {
			return
		}
	}
}

// backoff doubles with each failure, and is spread so that relays do not return in step.
func backoff(failures int) time.Duration {
	limit := min(minBackoff<<min(failures, 10), maxBackoff)
	return limit/2 + rand.N(limit/2)
}

// pause waits for the time to come, a call, a Restart or, after a refusal, a sign-in. It returns false on Close.
func (s *Server) pause(until <-chan time.Time, failure error) bool {
	var poll <-chan time.Time
	if errors.Is(failure, transport.ErrDeclined) {
		poll = time.Tick(time.Second)
	}
	for {
		select {
		case <-until:
		case <-s.wake:
		case <-s.restart:
			s.setState(Starting, "")
		case <-poll:
			if !s.bearer.Changed(s.crew.Context) {
				continue
			}
		case <-s.crew.Context.Done():
			return false
		}
		return true
	}
}

func (s *Server) setState(state, reason string) {
	s.update(func(next *Snapshot) { next.State, next.Reason = state, reason })
}

// settle publishes how an attempt to connect went, and releases the calls that waited for it.
func (s *Server) settle(live *session, err error, restarts int) {
	s.mu.Lock()
	s.live, s.failure, s.failedAt, s.lastUsed = live, err, time.Now(), time.Now()
	select {
	case <-s.wake:
	default:
	}
	close(s.settled)
	s.settled = make(chan struct{})
	s.mu.Unlock()
	if err == nil {
		s.log.Info("server ready", "protocol", live.protocol(), "tools", len(s.Snapshot().Tools))
		s.update(func(next *Snapshot) { next.State, next.Reason, next.Restarts = Ready, "", restarts })
	} else if was := s.Snapshot(); was.State != Down || was.Reason != err.Error() {
		s.log.Warn("server down", "reason", err.Error())
		s.setState(Down, err.Error())
	}
}

// attend waits for the end of a connection, and returns its cause.
func (s *Server) attend(live *session) error {
	var idle <-chan time.Time
	if s.spec.Lazy {
		idle = time.After(s.spec.IdleTimeout)
	}
	for live.ctx.Err() == nil {
		select {
		case <-idle:
			idle = time.After(s.retireIfIdle(live))
		case <-s.restart:
			live.end(errRestarted)
		case <-s.crew.Context.Done():
			live.end(errClosed)
		case <-live.ctx.Done():
		}
	}
	err := context.Cause(live.ctx)
	switch {
	case errors.Is(err, errClosed), errors.Is(err, errIdle):
	case errors.Is(err, errRestarted):
		s.setState(Starting, "")
	default:
		s.log.Warn("server lost", "reason", err.Error())
		s.setState(Starting, err.Error())
	}
	if s.spec.URL == "" {
		// Two processes of one server may want the same file or port.
		live.close()
	} else if finish := func() { live.drain(s.crew.Context); live.close() }; !s.crew.Go(finish) {
		finish()
	}
	return err
}

// retireIfIdle returns when to look again.
func (s *Server) retireIfIdle(live *session) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := s.spec.IdleTimeout - time.Since(s.lastUsed)
	if s.users > 0 {
		return s.spec.IdleTimeout
	} else if left <= 0 {
		live.end(errIdle)
	}
	return left
}

// hold keeps a lazy server from stopping until release.
func (s *Server) hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
}

func (s *Server) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users--
	s.lastUsed = time.Now()
}

// acquire returns the connection, and waits for one attempt to make it if there is none.
func (s *Server) acquire(ctx context.Context) (*session, error) {
	for waited := 0; ; waited++ {
		s.mu.Lock()
		live, failure, settled := s.live, s.failure, s.settled
		switch {
		case live != nil && live.ctx.Err() == nil:
			s.mu.Unlock()
			return live, nil
		case live != nil && waited > 1:
			failure = context.Cause(live.ctx)
		case failure != nil && (waited > 0 || time.Since(s.failedAt) < coolOff):
		default:
			failure = nil
			signal(s.wake)
		}
		s.mu.Unlock()
		if failure == nil {
			select {
			case <-settled:
				continue
			case <-ctx.Done():
				return nil, transport.Mark(ctx.Err(), ErrNotSent)
			case <-s.crew.Context.Done():
				failure = errClosed
			}
		}
		// Only the text, lest an error from the handshake pass for the answer to the call.
		return nil, transport.Mark(errors.New("it is down: "+failure.Error()), ErrNotSent)
	}
}
