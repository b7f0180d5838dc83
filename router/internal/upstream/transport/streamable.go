package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolsift/toolsift/router/internal/wire"
)

var (
	errClosed    = Mark(errors.New("the connection was closed"), ErrGone)
	errForgotten = Mark(errors.New("it forgot our session"), ErrGone)
)

type streamable struct {
	remote   Remote
	receiver Receiver
	crew     *Crew
	// session holds the headers that name a legacy session, once there is one.
	session atomic.Pointer[http.Header]
}

// Streamable speaks Streamable HTTP, of either era.
func Streamable(remote Remote, r Receiver) Conn {
	s := &streamable{remote: remote, receiver: r, crew: NewCrew()}
	s.session.Store(&http.Header{})
	return s
}

func (s *streamable) Send(ctx context.Context, m *wire.Message, header http.Header) error {
	if m.IsRequest() {
		if !s.crew.Go(func() { s.exchange(ctx, m, header) }) {
			return errClosed
		}
		return nil
	}
	response, err := s.do(ctx, http.MethodPost, header, m.JSON())
	if err != nil {
		return err
	}
	response.Body.Close()
	if m.Method == "notifications/initialized" {
		s.session.Store(new(merged(*s.session.Load(), header)))
		// What the server says before the stream is open is lost. But some hold back its headers.
		open := make(chan struct{})
		s.crew.Go(func() { s.listen(sync.OnceFunc(func() { close(open) })) })
		select {
		case <-open:
		case <-time.After(250 * time.Millisecond):
		}
	}
	return nil
}

func (s *streamable) do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	return s.remote.do(ctx, method, s.remote.URL, merged(*s.session.Load(), header), body)
}

func merged(a, b http.Header) http.Header {
	out := make(http.Header, len(a)+len(b))
	maps.Copy(out, a)
	maps.Copy(out, b)
	return out
}

// exchange posts a request and delivers what comes back, which ends with its answer or its failure.
func (s *streamable) exchange(caller context.Context, request *wire.Message, header http.Header) {
	ctx, cancel := context.WithCancel(s.crew.Context)
	defer cancel()
	detach := context.AfterFunc(caller, cancel)
	defer detach()

	answered := false
	r := s.receiver
	r.Message = func(m *wire.Message, parent json.RawMessage) {
		if m.Method == "" && !answered {
			// The caller's context ends with the answer. Reading on for a moment keeps the connection reusable.
			answered, m.ID = true, request.ID
			detach()
			time.AfterFunc(time.Second, cancel)
		}
		s.receiver.Message(m, parent)
	}
	response, err := s.do(ctx, http.MethodPost, header, request.JSON())
	if err != nil {
		s.refused(ctx, request, err)
		return
	}
	defer response.Body.Close()
	if id := response.Header.Get(wire.SessionHeader); id != "" && request.Method == "initialize" {
		s.session.Store(&http.Header{wire.SessionHeader: {id}})
	}
	if isEventStream(response) {
		err = s.follow(ctx, response, r, request, &answered)
	} else {
		var body []byte
		if body, err = io.ReadAll(io.LimitReader(response.Body, int64(r.MessageBytes)+1)); len(body) > r.MessageBytes {
			err = &wire.TooLargeError{Limit: r.MessageBytes}
		} else if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))); len(body) > 0 {
			r.read(body, request.ID)
		}
	}
	if !answered {
		r.Failed(request.ID, cmp.Or(err, errors.New("its HTTP response ended without a JSON-RPC answer")))
	}
}

// follow reads an answer's stream, and resumes it where the server allows. That runs nothing again.
func (s *streamable) follow(ctx context.Context, response *http.Response, r Receiver, request *wire.Message, answered *bool) error {
	at := cursor{retry: time.Second}
	for {
		err := s.relay(response, &at, r, request.ID)
		if _, large := errors.AsType[*wire.TooLargeError](err); large || *answered || at.lastID == "" || !Sleep(ctx, max(at.retry, 10*time.Millisecond)) {
			return err
		}
		if response, err = s.do(ctx, http.MethodGet, http.Header{"Last-Event-Id": {at.lastID}}, nil); err != nil { //nolint:bodyclose // relay closes it
			// Only the text: that this GET was not sent says nothing of the call.
			return errors.New("its answer broke off, and cannot be resumed: " + err.Error())
		}
	}
}

func (s *streamable) relay(response *http.Response, at *cursor, r Receiver, parent json.RawMessage) error {
	defer response.Body.Close()
	return at.events(response.Body, r.MessageBytes, func(name string, data []byte) {
		if isMessage(name) {
			r.read(data, parent)
		}
	})
}

func (s *streamable) refused(ctx context.Context, request *wire.Message, err error) {
	if s.forgotten(ctx, err) {
		err = errForgotten
	} else if status, ok := errors.AsType[*StatusError](err); ok && status.Code != http.StatusUnauthorized {
		if m, bad := wire.Parse(status.Body, s.receiver.JSONDepth); bad == nil && m.Error != nil {
			m.ID = request.ID
			s.receiver.Message(m, request.ID)
			return
		}
	}
	s.receiver.Failed(request.ID, err)
}

// forgotten reports whether a refusal means that the session is gone. The
// protocol says 404, but many servers say 400; a ping tells that from a bad request.
func (s *streamable) forgotten(ctx context.Context, err error) bool {
	if s.session.Load().Get(wire.SessionHeader) == "" {
		return false
	}
	if Status(err) != http.StatusBadRequest {
		return Status(err) == http.StatusNotFound
	}
	response, err := s.do(ctx, http.MethodPost, nil, (&wire.Message{ID: wire.Quote("probe"), Method: "ping"}).JSON())
	if err == nil {
		response.Body.Close()
	}
	return Status(err) == http.StatusBadRequest || Status(err) == http.StatusNotFound
}

// listen keeps open the legacy stream for messages that belong to no request.
func (s *streamable) listen(opened func()) {
	ctx, at := s.crew.Context, cursor{retry: 500 * time.Millisecond}
	for offered, failures := false, 0; ; {
		header := http.Header{}
		if at.lastID != "" {
			header.Set("Last-Event-Id", at.lastID)
		}
		response, err := s.do(ctx, http.MethodGet, header, nil)
		opened()
		switch {
		case err == nil && isEventStream(response):
			offered, failures = true, 0
			_ = s.relay(response, &at, s.receiver, nil)
		case err == nil:
			response.Body.Close()
			return
		case !offered && Status(err) != 0 && Status(err) < 500:
			return
		case errors.Is(err, ErrGone):
			s.receiver.Ended(err)
			return
		case s.forgotten(ctx, err):
			s.receiver.Ended(errForgotten)
			return
		default:
			at.lastID, failures = "", min(failures+1, 6)
		}
		if !Sleep(ctx, max(at.retry, 100*time.Millisecond)<<failures) {
			return
		}
	}
}

func (s *streamable) Close() {
	s.crew.Stop()
	if s.session.Load().Get(wire.SessionHeader) == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if response, err := s.do(ctx, http.MethodDelete, nil, nil); err == nil {
		response.Body.Close()
	}
}
