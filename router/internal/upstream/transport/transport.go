// Package transport carries JSON-RPC messages to and from one MCP server: over
// pipes, Streamable HTTP, HTTP+SSE or a WebSocket.
package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/toolsift/toolsift/router/internal/wire"
)

var (
	// ErrNotSent marks a failure after which the server has surely not acted on the message.
	ErrNotSent = errors.New("not sent")
	// ErrGone marks an ErrNotSent that a new connection may cure.
	ErrGone = fmt.Errorf("%w: the connection is gone", ErrNotSent)
)

// Conn is a connection to a server.
type Conn interface {
	// Send hands a message over, without waiting for an answer. On Streamable HTTP
	// the header goes with it, and the end of ctx closes the answer's stream.
	Send(ctx context.Context, m *wire.Message, header http.Header) error
	// Close returns when the connection's goroutines and processes are gone.
	Close()
}

// Receiver takes what a Conn reads. Its functions must not block.
type Receiver struct {
	// MessageBytes and JSONDepth bound a message.
	MessageBytes, JSONDepth int
	// Message also gets the ID of the request on whose stream the message came, if any.
	Message func(m *wire.Message, parent json.RawMessage)
	// Failed says that a request will get no answer.
	Failed func(id json.RawMessage, err error)
	// Junk gets what is not JSON-RPC.
	Junk func(text []byte)
	// Ended says that the connection is of no more use. With ErrGone, open requests may still be answered.
	Ended func(err error)
}

// read delivers a message, or a batch of them.
func (r Receiver) read(data []byte, parent json.RawMessage) {
	batch, err := wire.Elements(data)
	if err != nil {
		batch = []json.RawMessage{data}
	}
	for _, raw := range batch {
		m, err := wire.Parse(raw, r.JSONDepth)
		switch {
		case err == nil:
			r.Message(m, parent)
		// A structured log line may have an "id" too.
		case m.ID != nil && m.Method == "" && bytes.Contains(raw, []byte(`"jsonrpc"`)):
			r.Failed(m.ID, fmt.Errorf("its answer is refused: %s", err.Error()))
		default:
			r.Junk(raw)
		}
	}
}

// marked gives an error a kind without changing its text.
type marked struct {
	error
	kind error
}

func (e marked) Unwrap() []error { return []error{e.error, e.kind} }

// Mark returns err, such that errors.Is also finds kind in it.
func Mark(err, kind error) error { return marked{err, kind} }
