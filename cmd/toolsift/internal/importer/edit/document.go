// Package edit changes single keys of a JSON, TOML or YAML file, and leaves the rest as it was
// written: comments, layout, line endings and encoding.
package edit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolsift/toolsift/catalogs"
)

// syntax edits the text of one format. Document checks its work.
type syntax interface {
	parse(text string) (map[string]any, error)
	get(text string, keys []string) json.RawMessage
	set(text string, keys []string, value json.RawMessage) string
	remove(text string, keys []string) string
}

// Document is a file's text.
type Document struct {
	syntax   syntax
	text     string
	encoding encoding.Encoding
	crlf     bool
}

// Open reads a file's bytes. format is "json", "toml" or "yaml".
func Open(format string, data []byte) (*Document, error) {
	text, err := catalogs.DecodeText(data)
	if err != nil {
		return nil, err
	}
	d := &Document{text: string(text), encoding: encodingOf(data)}
	d.syntax = map[string]syntax{"json": jsonSyntax{}, "toml": tomlSyntax{}, "yaml": yamlSyntax{}}[format]
	if d.syntax == nil {
		return nil, fmt.Errorf("unknown format %q", format)
	}
	if d.crlf = 2*strings.Count(d.text, "\r\n") > strings.Count(d.text, "\n"); d.crlf {
		d.text = strings.ReplaceAll(d.text, "\r\n", "\n")
	}
	if !strings.HasSuffix(d.text, "\n") && d.text != "" {
		d.text += "\n"
	}
	_, err = d.syntax.parse(d.text)
	return d, err
}

func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case len(data) > 1 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(data) > 1 && data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

// Bytes returns the file as it should be saved.
func (d *Document) Bytes() ([]byte, error) {
	text := d.text
	if d.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return d.encoding.NewEncoder().Bytes([]byte(text))
}

// Get returns the value at a path of keys as JSON, or nil.
func (d *Document) Get(keys ...string) json.RawMessage { return d.syntax.get(d.text, keys) }

// Set puts a value at a path of keys. In TOML and YAML, it must be an object that is two keys deep.
func (d *Document) Set(keys []string, value json.RawMessage) error {
	if Equal(d.Get(keys...), value) {
		return nil
	}
	next := d.syntax.set(d.text, keys, value)
	return d.accept(next, keys, Equal(d.syntax.get(next, keys), value))
}

// Remove takes out the value at a path of keys. The comments in it stay.
func (d *Document) Remove(keys []string) error {
	if d.Get(keys...) == nil {
		return nil
	}
	next := d.syntax.remove(d.text, keys)
	return d.accept(next, keys, d.syntax.get(next, keys) == nil)
}

// accept takes an edit that did what was asked at keys, and changed no other value.
func (d *Document) accept(next string, keys []string, done bool) error {
	before, _ := d.syntax.parse(d.text)
	after, err := d.syntax.parse(next)
	if err != nil || !done || !reflect.DeepEqual(without(before, keys), without(after, keys)) {
		return fmt.Errorf("%s is written in a way that cannot be edited safely", strings.Join(keys, "."))
	}
	d.text = next
	return nil
}

// without also drops the objects that are left empty, which an edit may make or take away.
func without(object map[string]any, keys []string) map[string]any {
	rest := map[string]any{}
	maps.Copy(rest, object)
	delete(rest, keys[0])
	if inner, _ := object[keys[0]].(map[string]any); len(keys) > 1 {
		if inner = without(inner, keys[1:]); len(inner) > 0 {
			rest[keys[0]] = inner
		}
	}
	return rest
}

// Equal reports whether two JSON texts hold the same value.
func Equal(a, b json.RawMessage) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// getParsed serves the formats whose values have no JSON text of their own.
func getParsed(s syntax, text string, keys []string) json.RawMessage {
	root, _ := s.parse(text)
	var value any = root
	for _, key := range keys {
		object, _ := value.(map[string]any)
		var found bool
		if value, found = object[key]; !found {
			return nil
		}
	}
	data, _ := json.Marshal(value)
	return data
}
