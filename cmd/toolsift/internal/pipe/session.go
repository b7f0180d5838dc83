package pipe

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"
)

const listen = "subscriptions/listen"

// pending is a message for the relay, from when the host sends it until it is answered.
type pending struct {
	message
	since time.Time
	// own marks the pipe's replay of something, whose answer the host has had.
	own bool
	// repeated marks a request that has been sent on an earlier connection.
	repeated bool
	// acknowledged marks a listen request that the host knows to be in force.
	acknowledged bool
}

// session is what one host has agreed with the relay. Only Run's goroutine uses it.
type session struct {
	relay  string
	out    io.Writer
	logger *slog.Logger
	err    error

	// toRelay is nil while there is no connection, and cause says why.
	toRelay     chan<- []byte
	cause       error
	connections int
	queue       []pending
	inFlight    map[string]pending
	// asked maps the ids under which the host sees the relay's requests to the relay's own.
	asked map[string]json.RawMessage

	// The handshake, and the settings that a new connection has to be told again.
	initialize, capabilities []byte
	settings                 map[string][]byte
	// greeting holds back the queue until the replayed handshake is answered.
	greeting bool
}

func newSession(relay string, out io.Writer, logger *slog.Logger) *session {
	return &session{
		relay: relay, out: out, logger: logger,
		inFlight: map[string]pending{}, asked: map[string]json.RawMessage{}, settings: map[string][]byte{},
	}
}

// next returns the message to send and where to, or a nil channel.
func (s *session) next() (chan<- []byte, []byte) {
	if len(s.queue) == 0 || s.greeting {
		return nil, nil
	}
	return s.toRelay, s.queue[0].raw
}

func (s *session) sent() {
	p := s.queue[0]
	if s.queue = slices.Delete(s.queue, 0, 1); p.isRequest() {
		s.inFlight[key(p.id)] = p
		s.greeting = p.own && p.method == "initialize"
	}
}

// busy reports whether the host is still owed an answer.
func (s *session) busy() bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(s.queue), maps.Values(s.inFlight)), func(p pending) bool { return p.method != listen })
}

func (s *session) fromHost(m message) {
	switch {
	case m.isResponse():
		// An answer that was meant for an earlier connection must not approve a request of this one.
		id, current := s.asked[key(m.id)]
		if delete(s.asked, key(m.id)); !current {
			return
		}
		m = message{raw: replace(m.raw, id, "id"), id: id}
	case m.method == "notifications/cancelled":
		id := key(value(m.raw, "params", "requestId"))
		s.queue = slices.DeleteFunc(s.queue, func(p pending) bool { return p.isRequest() && key(p.id) == id })
		if _, sent := s.inFlight[id]; !sent {
			return
		}
		delete(s.inFlight, id)
	}
	s.queue = append(s.queue, pending{message: m, since: time.Now()})
}

func (s *session) handle(e event) {
	switch {
	case e.opened != nil:
		s.opened(e.opened)
	case e.lost != nil:
		s.lost(e.lost)
	case e.refused != nil:
		s.abandon(e.refused)
	default:
		s.fromRelay(parse(e.received))
	}
}

func (s *session) fromRelay(m message) {
	switch {
	case m.isRequest():
		alias := s.alias(m.id)
		s.asked[key(alias)] = m.id
		m.raw = replace(m.raw, alias, "id")
	case m.isResponse():
		request := s.inFlight[key(m.id)]
		if request.method == listen && value(m.raw, "result") != nil {
			return // the relay is shutting down, and the next one is asked again
		}
		if delete(s.inFlight, key(m.id)); request.own {
			s.replayed(request, m)
			return
		}
		s.remember(request, m)
	case m.method == "notifications/cancelled":
		alias := s.alias(value(m.raw, "params", "requestId"))
		if _, open := s.asked[key(alias)]; open {
			delete(s.asked, key(alias))
			m.raw = replace(m.raw, alias, "params", "requestId")
		}
	case m.method == "notifications/subscriptions/acknowledged":
		if request, open := s.inFlight[key(value(m.raw, "params", "_meta", subscriptionKey))]; request.acknowledged {
			s.announceToListener(request)
			return
		} else if open {
			request.acknowledged = true
			s.inFlight[key(request.id)] = request
		}
	}
	s.toHost(m.raw)
}

func (s *session) alias(id json.RawMessage) []byte {
	return quote(fmt.Sprintf("%d:%s", s.connections, id))
}

func (s *session) toHost(raw []byte) {
	// In valid JSON a line break is only ever white space.
	line := slices.DeleteFunc(slices.Clone(raw), func(c byte) bool { return c == '\n' || c == '\r' })
	if _, err := s.out.Write(append(line, '\n')); err != nil && s.err == nil {
		s.err = fmt.Errorf("cannot write to the host: %w", err)
	}
}

func (s *session) lost(cause error) {
	if s.toRelay != nil {
		s.logger.Warn("lost the relay; reconnecting", "relay", s.relay, "cause", cause)
	} else if s.cause == nil {
		s.logger.Warn("waiting for the relay", "relay", s.relay, "cause", cause)
	}
	s.toRelay, s.cause, s.greeting = nil, cause, false
	s.queue = slices.DeleteFunc(s.queue, func(p pending) bool { return p.own || !p.isRequest() })
	for _, id := range slices.Sorted(maps.Keys(s.inFlight)) {
		switch p := s.inFlight[id]; {
		case p.own:
		case p.method == listen, harmless(p.method) && !p.repeated:
			p.repeated, p.since = true, time.Now()
			s.queue = slices.Insert(s.queue, 0, p)
		default:
			s.toHost(failure(p.message, "outcome unknown: the connection to the toolsift relay was lost before it answered. "+
				"The call may have run, and is not repeated; check its effect before you try again."))
		}
	}
	for alias := range s.asked {
		s.toHost(notification("notifications/cancelled", fmt.Sprintf(`{"requestId":%s,"reason":"the relay went away"}`, quote(alias[1:]))))
	}
	clear(s.inFlight)
	clear(s.asked)
}

// harmless reports whether a request only reads the relay's own state, and so may be sent again.
func harmless(method string) bool {
	return strings.HasSuffix(method, "/list") || slices.Contains([]string{"initialize", "server/discover", "ping"}, method)
}

// expire fails what has waited for a connection since before a time. A listener waits for good.
func (s *session) expire(before time.Time) {
	s.queue = slices.DeleteFunc(s.queue, func(p pending) bool {
		overdue := (s.toRelay == nil || s.greeting) && !p.own && p.method != listen && p.since.Before(before)
		if overdue && p.isRequest() {
			s.toHost(failure(p.message, s.unreachable()+". Nothing was sent."))
		}
		return overdue
	})
}

func (s *session) unreachable() string {
	cause := "it does not answer"
	if s.cause != nil {
		cause = s.cause.Error()
	}
	return fmt.Sprintf(`cannot reach the toolsift relay at %s (%s); start it with "toolsift serve"`, s.relay, cause)
}

// abandon ends the session, and tells the host why where it is listening.
func (s *session) abandon(err error) {
	for _, p := range s.queue {
		if p.isRequest() && !p.own {
			s.toHost(failure(p.message, err.Error()))
		}
	}
	s.err = err
}
