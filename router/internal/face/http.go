package face

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/toolsift/toolsift/router/internal/wire"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// ServeMCP serves /mcp: Streamable HTTP, in both eras.
func (h *Handler) ServeMCP(w http.ResponseWriter, r *http.Request) {
	pass, ok := h.admit(w, r, "http")
	if !ok {
		return
	}
	defer pass.release()
	switch {
	case r.Method == http.MethodPost:
		h.post(w, r, pass)
	case r.Method == http.MethodGet && r.Header.Get(sessionHeader) != "":
		if hs := h.findSession(w, r, pass); hs != nil {
			hs.stream(w, r)
		}
	case r.Method == http.MethodDelete && r.Header.Get(sessionHeader) != "":
		if hs := h.findSession(w, r, pass); hs != nil {
			hs.end(errGone)
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		w.Header().Set("Allow", "POST")
		http.Error(w, "POST a JSON-RPC message; GET and DELETE need an "+sessionHeader, http.StatusMethodNotAllowed)
	}
}

func (h *Handler) post(w http.ResponseWriter, r *http.Request, pass *pass) {
	m, status, err := h.readMessage(w, r)
	if err != nil {
		refuse(w, status, m, err)
		return
	}
	modern, err := checkHeaders(r.Header, m)
	if err != nil {
		refuse(w, http.StatusBadRequest, m, err)
		return
	}

	var s *session
	switch {
	case !modern && m.IsRequest() && m.Method == "initialize":
		hs := h.openSession(w, pass)
		if hs == nil {
			return
		}
		s = hs.session
	case !modern && r.Header.Get(sessionHeader) != "":
		hs := h.findSession(w, r, pass)
		if hs == nil {
			return
		}
		defer hs.use()()
		s = hs.session
	default:
		// A request outside any session ends when its response is closed.
		s = newSession(pass.valid, h.relay, pass.who, nil)
		defer s.close()
		defer context.AfterFunc(r.Context(), func() { s.end(errGone) })()
	}

	if !m.IsRequest() {
		s.take(m)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	reply := newReply(w, modern, h.relay.Limits().BytesInFlight)
	defer reply.close()
	s.accept(m, route{reply.outbox, r.Context()})()
}

func (h *Handler) readMessage(w http.ResponseWriter, r *http.Request) (*wire.Message, int, error) {
	limits := h.relay.Limits()
	tooLarge := wire.Errorf(wire.CodeInvalidRequest, "%v", &wire.TooLargeError{Limit: limits.MessageBytes})
	if r.ContentLength > int64(limits.MessageBytes) {
		return new(wire.Message), http.StatusRequestEntityTooLarge, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limits.MessageBytes)))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return new(wire.Message), http.StatusRequestEntityTooLarge, tooLarge
	}
	if err != nil {
		return new(wire.Message), http.StatusBadRequest, wire.Errorf(wire.CodeParse, "the body could not be read: %v", err)
	}
	m, err := wire.Parse(body, limits.JSONDepth)
	return m, http.StatusBadRequest, err
}

func refuse(w http.ResponseWriter, status int, m *wire.Message, err error) {
	_ = writeJSON(w, status, wire.Response(m.ID, nil, err).JSON()) // a client that has gone needs no answer
}

func writeJSON(w http.ResponseWriter, status int, message []byte) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, err := w.Write(message)
	return err
}
