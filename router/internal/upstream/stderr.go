package upstream

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const tailBytes = 16 << 10

// tail keeps the end of a server's stderr.
type tail struct {
	log   *slog.Logger
	noise *rate.Limiter

	mu      sync.Mutex
	kept    []byte
	written int64
}

func newTail(log *slog.Logger) *tail {
	return &tail{log: log, noise: rate.NewLimiter(rate.Every(100*time.Millisecond), 100)}
}

func (t *tail) Write(text []byte) (int, error) {
	if t.noise.Allow() {
		t.log.Debug("server stderr", "text", clip(bytes.TrimSpace(text)))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += int64(len(text))
	if t.kept = append(t.kept, text...); len(t.kept) > 2*tailBytes {
		t.kept = slices.Delete(t.kept, 0, len(t.kept)-tailBytes)
	}
	return len(text), nil
}

func (t *tail) String() string { return t.since(0) }

// mark returns the present place, for summary.
func (t *tail) mark() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

func (t *tail) since(mark int64) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := min(int(min(t.written-mark, tailBytes)), len(t.kept))
	return strings.ToValidUTF8(string(t.kept[len(t.kept)-size:]), "\uFFFD")
}

// summary returns the last lines after a mark as one line, without the frames of a stack trace.
func (t *tail) summary(mark int64) string {
	var lines []string
	for line := range strings.Lines(t.since(mark)) {
		if line = strings.TrimSpace(line); len(line) > 1 && !strings.HasPrefix(line, "at ") {
			lines = append(lines, fmt.Sprintf("%.300s", line))
		}
	}
	return strings.Join(lines[max(0, len(lines)-5):], " | ")
}

func clip(text []byte) string { return fmt.Sprintf("%.2000s", text) }
