package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// TooLargeError refuses a message that is over the limit.
type TooLargeError struct{ Limit int }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than %d bytes (limits.messageBytes)", e.Limit)
}

// LineReader reads messages that stand one to a line, as on stdio.
type LineReader struct {
	in       *bufio.Reader
	limit    int
	skipping bool
	// refused outlines the line that was last found too large.
	refused outliner
}

// NewLineReader returns a reader for lines of up to limit bytes.
func NewLineReader(in io.Reader, limit int) *LineReader {
	return &LineReader{in: bufio.NewReaderSize(in, 64<<10), limit: limit}
}

// Read returns the next line that is not blank, in memory of its own. It returns
// a *TooLargeError as soon as a line passes the limit, and then goes on with the next line.
func (r *LineReader) Read() ([]byte, error) {
	var line []byte
	for {
		piece, err := r.in.ReadSlice('\n')
		partial := errors.Is(err, bufio.ErrBufferFull)
		if r.skipping {
			r.skipping = partial
		} else if line = append(grown(line, len(piece)), piece...); len(bytes.TrimRight(line, "\r\n")) > r.limit {
			r.skipping, r.refused = partial, outliner{}
			r.refused.scan(line)
			return nil, &TooLargeError{r.limit}
		}
		if partial {
			continue
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Refused outlines the line for which Read has just returned a *TooLargeError. It
// reads on as far as it must, since many programs write the ID last.
func (r *LineReader) Refused() Outline {
	for r.skipping && !r.refused.complete() {
		piece, err := r.in.ReadSlice('\n')
		r.skipping = errors.Is(err, bufio.ErrBufferFull)
		r.refused.scan(piece)
	}
	return r.refused.Outline
}

// grown makes room by doubling. append adds only a quarter to a large slice, and so copies a long line five times over.
func grown(line []byte, by int) []byte {
	if len(line) == 0 || len(line)+by <= cap(line) {
		return line
	}
	return slices.Grow(line, max(by, len(line)))
}
