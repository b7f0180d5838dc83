package jsonio

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Writer builds compact JSON, and places the commas.
type Writer struct {
	Bytes []byte
}

func (w *Writer) separate() {
	if n := len(w.Bytes); n > 0 && w.Bytes[n-1] != '{' && w.Bytes[n-1] != '[' && w.Bytes[n-1] != ':' {
		w.Bytes = append(w.Bytes, ',')
	}
}

// Open starts an object or array.
func (w *Writer) Open(bracket byte) *Writer {
	w.separate()
	w.Bytes = append(w.Bytes, bracket)
	return w
}

// Close ends an object or array.
func (w *Writer) Close(bracket byte) *Writer {
	w.Bytes = append(w.Bytes, bracket)
	return w
}

// Key starts a member.
func (w *Writer) Key(key string) *Writer {
	w.Text(key)
	w.Bytes = append(w.Bytes, ':')
	return w
}

// Text writes a string. Bytes that are not UTF-8 become U+FFFD.
func (w *Writer) Text(text string) *Writer {
	w.separate()
	for i := range len(text) {
		if b := text[i]; b < ' ' || b > '~' || b == '"' || b == '\\' {
			w.Bytes, _ = jsontext.AppendQuote(w.Bytes, text)
			return w
		}
	}
	w.Bytes = append(append(append(w.Bytes, '"'), text...), '"')
	return w
}

// Texts writes an array of strings.
func (w *Writer) Texts(texts []string) *Writer {
	w.Open('[')
	for _, text := range texts {
		w.Text(text)
	}
	return w.Close(']')
}

// Optional writes a member, unless its text is empty.
func (w *Writer) Optional(key, text string) *Writer {
	if text == "" {
		return w
	}
	return w.Key(key).Text(text)
}

// Int writes a number.
func (w *Writer) Int(n int) *Writer {
	w.separate()
	w.Bytes = strconv.AppendInt(w.Bytes, int64(n), 10)
	return w
}

// Bool writes true or false.
func (w *Writer) Bool(b bool) *Writer {
	w.separate()
	w.Bytes = strconv.AppendBool(w.Bytes, b)
	return w
}

// Raw writes a value that is JSON already.
func (w *Writer) Raw(value []byte) *Writer {
	w.separate()
	w.Bytes = append(w.Bytes, value...)
	return w
}

// OneLine returns valid JSON without its line breaks and indentation. Numbers,
// escapes and the order of keys stay as written.
func OneLine(value []byte) []byte {
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return value
	}
	// jsontext's Compact would bring its whole encoder into the module.
	compact := make([]byte, 0, len(value))
	quoted, escaped := false, false
	for _, b := range value {
		if quoted || b > ' ' {
			compact = append(compact, b)
		}
		quoted, escaped = quoted != (b == '"' && !escaped), b == '\\' && !escaped
	}
	return compact
}
