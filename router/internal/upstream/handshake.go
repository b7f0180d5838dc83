package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolsift/toolsift/router/internal/upstream/transport"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// After this much silence to server/discover on a pipe, initialize is sent too.
const probePatience = 1500 * time.Millisecond

// A legacy session that is shared declares what any caller might have. A caller without it refuses the request.
const legacyCapabilities = `{"elicitation":{"form":{},"url":{}},"sampling":{"context":{},"tools":{}},"roots":{"listChanged":true}}`

var errProbeFatal = errors.New("the probe may have upset the server")

// greeting is the answer to initialize or server/discover.
type greeting struct {
	ProtocolVersion   string
	SupportedVersions []string
	Capabilities      json.RawMessage
	Instructions      string
	ServerInfo        serverInfo
	Meta              struct {
		ServerInfo serverInfo `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta"`
}

type serverInfo struct{ Description string }

func (g *greeting) description() string {
	return cmp.Or(g.ServerInfo.Description, g.Meta.ServerInfo.Description)
}

// greet finds the server's era and opens the session in it.
func (c *session) greet(ctx context.Context, known habits) error {
	var hello *greeting
	var err error
	switch spec := c.server.spec; {
	case spec.Protocol == "modern":
		hello, err = c.discover(ctx)
	case spec.Protocol == "legacy", spec.Transport == "sse", known.SSE:
		hello, err = c.initialize(ctx)
	case known.Legacy:
		if hello, err = c.initialize(ctx); err != nil && !isDeclined(err) {
			if modern, failed := c.discover(ctx); failed == nil {
				hello, err = modern, nil
			}
		}
	default:
		hello, err = c.probe(ctx)
	}
	if err != nil {
		return err
	}
	c.hello.Store(hello)
	if c.modern() {
		c.both = slices.ContainsFunc(hello.SupportedVersions, func(revision string) bool { return revision < wire.Modern })
		return nil
	}
	return c.conn.Send(ctx, &wire.Message{Method: "notifications/initialized"}, c.header(nil))
}

// probe tries server/discover and then initialize. Silence may mean a legacy
// server or a slow start, so the first request stays open while the second is tried.
func (c *session) probe(ctx context.Context) (*greeting, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var modern *greeting
	var refused error
	answered := make(chan struct{})
	c.crew.Go(func() {
		defer close(answered)
		modern, refused = c.discover(ctx)
	})
	silence := probePatience
	if c.streamable {
		// Nearly every HTTP server refuses what it does not know, so silence is more often a cold start.
		silence = c.server.spec.StartTimeout / 8
	}
	select {
	case <-answered:
		if refused == nil || c.streamable && (isDeclined(refused) || errors.Is(refused, transport.ErrGone)) {
			return modern, refused
		}
	case <-time.After(silence):
	}
	legacy, err := c.initialize(ctx)
	patience := probePatience
	if err == nil {
		patience = 50 * time.Millisecond
	}
	select {
	case <-answered:
		if refused == nil && err != nil {
			return modern, nil
		}
		c.both = refused == nil
	case <-time.After(patience):
	}
	if err == nil {
		return legacy, nil
	}
	if !c.streamable {
		err = transport.Mark(err, errProbeFatal)
	}
	return nil, err
}

func (c *session) discover(ctx context.Context) (*greeting, error) {
	hello, err := c.hail(ctx, "server/discover", nil)
	// A server that refuses a revision and names it as supported is asked once more: replicas may differ.
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.CodeUnsupportedVersion {
		if data, _ := wire.ParseObject(refusal.Data); bytes.Contains(data.Get("supported"), wire.Quote(wire.Modern)) {
			hello, err = c.hail(ctx, "server/discover", nil)
		}
	}
	if err != nil {
		return nil, err
	}
	if !slices.Contains(hello.SupportedVersions, wire.Modern) {
		return nil, fmt.Errorf("it speaks the revisions %q, and not %s", hello.SupportedVersions, wire.Modern)
	}
	hello.ProtocolVersion = wire.Modern
	return hello, nil
}

func (c *session) initialize(ctx context.Context) (*greeting, error) {
	capabilities := json.RawMessage(legacyCapabilities)
	if known := c.server.options.Capabilities; known != nil {
		if declared := known(ctx); declared != nil {
			capabilities = relayable(declared)
		}
	}
	hello, err := c.hail(ctx, "initialize", wire.Object{
		{Name: "protocolVersion", Value: wire.Quote(wire.Legacy)},
		{Name: "capabilities", Value: capabilities},
		{Name: "clientInfo", Value: c.clientInfo},
	})
	if err != nil {
		return nil, err
	}
	// Older revisions differ only in what they lack, and the relay passes the rest through.
	if hello.ProtocolVersion == "" || hello.ProtocolVersion >= wire.Modern {
		hello.ProtocolVersion = wire.Legacy
	}
	return hello, nil
}

func (c *session) hail(ctx context.Context, method string, params wire.Object) (*greeting, error) {
	result, err := c.ownRequest(ctx, method, params)
	if err != nil {
		return nil, err
	}
	hello := new(greeting)
	if !bytes.HasPrefix(result, []byte("{")) {
		return nil, fmt.Errorf("its answer to %s is not an object", method)
	}
	_ = json.Unmarshal(result, hello) // a field of the wrong type is as good as none
	return hello, nil
}
