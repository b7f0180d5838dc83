package engine

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// ellipsis marks whatever is left out.
const ellipsis = "…"

// head returns at most size bytes of text, without cutting a character.
func head(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// plain puts a server's text on one line, without invisible characters, so that
// it cannot forge another hit or hide words. It cuts it to about size bytes.
func plain(text string, size int) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r <= '~':
			return r
		case unicode.IsSpace(r) || unicode.IsControl(r):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, head(strings.TrimSpace(text), 4*size))
	if strings.Contains(text, "  ") {
		text = strings.Join(strings.Fields(text), " ")
	}
	if len(text) <= size {
		return text
	}
	text = head(text, size)
	if space := strings.LastIndexByte(text, ' '); space > size*3/4 {
		text = text[:space]
	}
	return strings.TrimRight(text, " ,;:") + ellipsis
}

// firstSentence is plain for the start of a description. It reads on past "e.g.".
func firstSentence(text string, size int) string {
	const shortest = 12
	text = withoutHeading(text)
	for i, r := range head(text, 4*size) {
		rest := text[min(len(text), i+utf8.RuneLen(r)):]
		var ends bool
		switch r {
		case '。', '！', '？':
			ends = true
		case '.', '!', '?':
			ends = rest != "" && rest[0] <= ' ' && i >= shortest && text[i-2] != '.'
		case '\n':
			next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest, " \t"))
			ends = i >= shortest && !unicode.IsLower(next)
		}
		if ends {
			return plain(text[:len(text)-len(rest)], size)
		}
	}
	return plain(text, size)
}

// withoutHeading drops an opening line such as "Usage:" and the list marker
// after it. Where a description is in sections, it goes to the one on its purpose.
func withoutHeading(text string) string {
	const longestHeading, marks = 32, " \t\r\n#*-"
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	first = strings.TrimRight(first, marks)
	if len(first) <= longestHeading && (strings.HasSuffix(first, ":") || strings.HasPrefix(first, "#")) && rest != "" {
		if _, purpose, found := strings.Cut(head(rest, maxIndexedText), "Purpose:"); found {
			rest = purpose
		}
		text = rest
	}
	return strings.TrimPrefix(strings.TrimLeft(text, marks), "1. ")
}
