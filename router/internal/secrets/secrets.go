// Package secrets finds credentials in text by their shape. The relay's record
// and the masksecrets hook share it.
package secrets

import "strings"

// Placeholder stands where a secret was.
const Placeholder = "[masked]"

// Mask replaces what looks like a credential. Valid JSON stays valid.
//
// People approve calls by their masked arguments, so a mask must not be able to
// hide a command. Only a private key's lines and the value of a JSON member such
// as "password" are masked across white space, and only the latter across a shell operator.
func Mask(text string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); {
		var found span
		next := i + 1
		switch c := text[i]; {
		case c == '\\':
			next = skipEscape(text, i)
		case c == '%' && run(text[i+1:min(i+3, len(text))], 0, hex) == 2:
			next = i + 3
		case c == ':' && strings.HasPrefix(text[i:], "://"):
			found = urlPassword(text, i)
		case c == ':' || c == '=':
			found = namedValue(text, i)
		case c == '-':
			found = privateKey(text, i)
		case alnum.has(c):
			found, next = prefixedToken(text, i), run(text, i, alnum)
		}
		if found.end > found.start {
			out.WriteString(text[copied:found.start])
			out.WriteString(Placeholder)
			copied = found.end
		}
		i = max(next, found.end)
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

// span is a secret's place. An empty one says how far the scan may skip.
type span struct{ start, end int }

// harmless skips a long candidate that is no secret. Reading it again from each of its words would take quadratic time.
func harmless(start, end int) span {
	if end-start < 256 {
		return span{}
	}
	return span{end, end}
}

// skipEscape steps over an escape at any depth of JSON in JSON, so that a word may start after it.
func skipEscape(text string, i int) int {
	for i < len(text) && text[i] == '\\' {
		i++
	}
	switch {
	case i == len(text):
	case text[i] == 'u' && run(text[i+1:min(i+5, len(text))], 0, hex) == 4:
		return i + 5
	case strings.IndexByte("bfnrt", text[i]) >= 0:
		return i + 1
	}
	return i
}

// class is a set of bytes.
type class [256]bool

func (c *class) has(b byte) bool { return c[b] }

func classOf(members string) *class {
	var c class
	for i := range len(members) {
		c[members[i]] = true
	}
	return &c
}

const (
	digits   = "0123456789"
	capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters  = capitals + "abcdefghijklmnopqrstuvwxyz"
)

var (
	decimal   = classOf(digits)
	hex       = classOf(digits + "abcdefABCDEF")
	upper     = classOf(digits + capitals)
	alnum     = classOf(digits + letters)
	word      = classOf(digits + letters + "_-")
	dotted    = classOf(digits + letters + "_-.")
	base64    = classOf(digits + letters + "+/=")
	bearer    = classOf(digits + letters + "_-.~+/=")
	userinfo  = classOf(digits + letters + "_-.~+=%!*$^,")
	bareValue = classOf(digits + letters + "_-.~+=%!*$^/@#?:")
	space     = classOf(" \t")
)

// run returns where the run of c's bytes that starts at i ends.
func run(text string, i int, c *class) int {
	for i < len(text) && c[text[i]] {
		i++
	}
	return i
}
