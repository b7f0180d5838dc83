package engine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/wasm/engine/internal/index"
	"github.com/toolsift/toolsift/wasm/engine/internal/section"
	"github.com/toolsift/toolsift/wasm/internal/jsonio"
)

// A pack is packMagic, the XXH64 of all that follows it, the settings as JSON,
// the definitions as a catalog file, and the index's version. That much never
// changes. The rest is the index, which only the same version reads.
const (
	packMagic = "\x89toolsift pack\r\n"
	// indexVersion rises with any change to the index's layout or to what is put in it.
	indexVersion = 1
	checksumSize = 8
	catalogStart = `{"servers":[`
)

// IsPack reports whether data begins as a pack does.
func IsPack(data []byte) bool { return bytes.HasPrefix(data, []byte(packMagic[:len("\x89toolsift")])) }

// Pack returns the settings and definitions with their index, which Unpack
// loads without building it again.
func (e *Engine) Pack() []byte {
	definitions := jsonio.Writer{Bytes: []byte(catalogStart)}
	var cards section.Writer
	for _, s := range e.catalog.shelves {
		start := len(definitions.Open('{').Bytes) - 1
		definitions.Server(s.server()).Close('}')
		s.encode(&cards, start, len(definitions.Bytes))
	}
	w := section.Writer{Data: append([]byte(packMagic), make([]byte, checksumSize)...)}
	w.Bytes(new(jsonio.Writer).Settings(e.settings).Bytes)
	w.Bytes(definitions.Close(']').Close('}').Bytes)
	w.Int(indexVersion)
	w.Bytes(cards.Data)
	e.catalog.names().encode(&w)
	e.index().Encode(&w)
	w.Bytes(e.packMeaning())
	binary.LittleEndian.PutUint64(w.Data[len(packMagic):], section.Checksum(w.Data[len(packMagic)+checksumSize:]))
	return w.Data
}

// Unpack returns the engine that Pack was called on, less its health and its
// vector table. If another version wrote the index, it is built again from the
// definitions. The engine keeps data, which must not change afterwards.
//
// The checksum finds damage, not forgery: load only packs that you would trust as a config.
func Unpack(data []byte) (*Engine, error) {
	if !IsPack(data) {
		return nil, errors.New("this is not a pack; make one with toolsift pack")
	}
	const header = len(packMagic) + checksumSize
	if len(data) < header || string(data[:len(packMagic)]) != packMagic || binary.LittleEndian.Uint64(data[len(packMagic):]) != section.Checksum(data[header:]) {
		return nil, damaged("its checksum is wrong, so it was cut short or changed")
	}
	r := section.Reader{Data: data[header:]}
	settingsJSON, err := jsonio.Check(r.Bytes())
	settings := catalogs.DefaultSettings()
	if err == nil {
		_, err = settingsJSON.Settings(&settings)
	}
	if err != nil || settings.Validate() != nil {
		return nil, damaged("its settings cannot be read")
	}
	definitions := r.Bytes()
	if r.Int() != indexVersion {
		return rebuild(settings, definitions)
	}
	e, err := New(settings)
	if err != nil {
		return nil, err
	}
	return e.withIndex(&r, definitions)
}

func rebuild(settings catalogs.Settings, definitions []byte) (*Engine, error) {
	file, err := jsonio.CheckSyntax(definitions)
	if err != nil || !file.Object().Get("servers").Is('[') {
		return nil, damaged("its definitions cannot be read")
	}
	var servers []catalogs.Server
	for _, item := range file.Object().Get("servers").Items() {
		server, err := item.Object().Server()
		if err != nil {
			return nil, damaged(err.Error())
		}
		servers = append(servers, server)
	}
	return New(settings, servers...)
}

func damaged(how string) error {
	return fmt.Errorf("the pack is damaged: %s; copy it again in binary mode, or make it again with toolsift pack", how)
}

func (e *Engine) withIndex(r *section.Reader, definitions []byte) (*Engine, error) {
	var shelves []*shelf
	for cards := (section.Reader{Data: r.Bytes()}); len(cards.Data) > 0; {
		s := decodeShelf(&cards, definitions)
		if s == nil || len(shelves) > 0 && shelves[len(shelves)-1].name >= s.name {
			return nil, damaged("its list of tools cannot be read")
		}
		shelves = append(shelves, s)
	}
	e = e.withCatalog(newCatalog(shelves))
	names, words, vectors := decodeNameTable(r, e.catalog), index.Decode(r, e.catalog.starts), r.Bytes()
	if names == nil || words == nil || r.Short {
		return nil, damaged("its index cannot be read")
	}
	e.catalog.names = func() *nameTable { return names }
	e.lexical.get(func(*lexical) *lexical {
		return &lexical{Index: words, catalog: e.catalog, keywords: e.settings.Keywords}
	})
	e.unpackMeaning(vectors)
	return e, nil
}

// encode takes the place of the server's object in the definitions.
func (s *shelf) encode(w *section.Writer, start, end int) {
	w.Text(s.name)
	w.Text(s.description)
	w.Text(s.instructions)
	w.Text(fmt.Sprint(s.unprefixed))
	w.Int(start)
	w.Int(end)
	w.Numbers(s.tokens())
	known := risks()
	for i := range s.cards {
		w.Text(s.cards[i].name)
		w.Text(s.cards[i].id)
		w.Int(slices.Index(known[:], s.risk(i)))
	}
}

func decodeShelf(r *section.Reader, definitions []byte) *shelf {
	s := &shelf{name: r.Text(), description: r.Text(), instructions: r.Text(), unprefixed: string(r.Bytes()) == "true"}
	start, end, tokens := r.Int(), r.Int(), r.Numbers()
	s.cards = make([]card, len(tokens))
	for i := range s.cards {
		s.cards[i].name, s.cards[i].id = r.Text(), r.Text()
		s.cards[i].risk.Store(uint32(r.Int() % riskCount))
	}
	if r.Short || start > end || end > len(definitions) {
		return nil
	}
	s.tokens = func() []uint32 { return tokens }
	s.tools = sync.OnceValue(func() []catalogs.Tool { return s.parseTools(definitions[start:end]) })
	return s
}

// parseTools reads a server's object. Should a forged pack's cards disagree with it, they get empty definitions.
func (s *shelf) parseTools(object []byte) []catalogs.Tool {
	if server, err := jsonio.Value(object).Object().Server(); err == nil && len(server.Tools) == len(s.cards) {
		return server.Tools
	}
	tools := make([]catalogs.Tool, len(s.cards))
	for i := range s.cards {
		card := &s.cards[i]
		tools[i] = catalogs.Tool{Name: card.name, Raw: new(jsonio.Writer).Open('{').Key("name").Text(card.name).Close('}').Bytes}
	}
	return tools
}
