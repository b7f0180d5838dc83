// Package mask keeps secrets out of records, prompts and logs.
package mask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolsift/toolsift/router/internal/secrets"
	"github.com/toolsift/toolsift/router/internal/wire"
)

// shortest keeps configured values such as "1" and "true" from masking ordinary text.
const shortest = 6

// Masker hides configured values and well-known shapes. It is safe for concurrent use.
type Masker struct {
	spellings []string
}

// New returns a Masker for the given values. It ignores those under six bytes.
func New(values []string) *Masker {
	var spellings []string
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= shortest {
			spellings = append(spellings, spell(value)...)
		}
	}
	slices.Sort(spellings)
	return &Masker{slices.Compact(spellings)}
}

// spell returns a value as it stands in plain text, in a URL, and in the JSON of the common encoders.
func spell(value string) []string {
	inside := func(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }
	plain := inside(wire.Quote(value))
	var htmlSafe bytes.Buffer
	json.HTMLEscape(&htmlSafe, []byte(plain))
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	all := []string{value, url.QueryEscape(value), url.PathEscape(value)}
	for _, escaped := range []string{plain, htmlSafe.String(), ascii.String(), strings.ReplaceAll(plain, "/", `\/`)} {
		all = append(all, escaped, inside(wire.Quote(escaped)))
	}
	return all
}

// Mask replaces each secret in text with "[masked]". Valid JSON stays valid.
// Mask a body before cutting it short, since half a secret is not recognised.
func (m *Masker) Mask(text string) string {
	mentioned := slices.ContainsFunc(m.spellings, func(s string) bool { return strings.Contains(text, s) })
	if mentioned || len(m.spellings) > 0 && strings.Contains(text, `\u`) {
		if masked, ok := m.inJSON(text); ok {
			text = masked
		} else {
			text = m.inText(text)
		}
	}
	return secrets.Mask(text)
}

// inJSON masks each string and number by itself, whatever its escapes, and leaves the other bytes alone.
func (m *Masker) inJSON(text string) (string, bool) {
	dec := jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var out strings.Builder
	copied := 0
	for first := true; first || dec.StackDepth() > 0; first = false {
		kind := dec.PeekKind()
		if kind != '"' && kind != '0' {
			if _, err := dec.ReadToken(); err != nil {
				return "", false
			}
			continue
		}
		raw, err := dec.ReadValue()
		if err != nil {
			return "", false
		}
		value := []byte(raw)
		if kind == '"' {
			value, _ = jsontext.AppendUnquote(nil, raw)
		}
		if masked := m.inText(string(value)); masked != string(value) {
			end := int(dec.InputOffset())
			out.WriteString(text[copied : end-len(raw)])
			out.Write(wire.Quote(masked))
			copied = end
		}
	}
	out.WriteString(text[copied:])
	return out.String(), strings.TrimSpace(text[dec.InputOffset():]) == ""
}

// inText masks overlapping values as one, so that no part of either is left.
func (m *Masker) inText(text string) string {
	var spans [][2]int
	for _, spelling := range m.spellings {
		for from := 0; ; {
			i := strings.Index(text[from:], spelling)
			if i < 0 {
				break
			}
			spans = append(spans, [2]int{from + i, from + i + len(spelling)})
			from += i + len(spelling)
		}
	}
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var out strings.Builder
	copied := 0
	for _, span := range spans {
		if span[0] >= copied {
			out.WriteString(text[copied:span[0]])
			out.WriteString(secrets.Placeholder)
		}
		copied = max(copied, span[1])
	}
	out.WriteString(text[copied:])
	return out.String()
}
