package relay

import (
	"context"
	"log/slog"
)

// maskedLog keeps secrets out of the log, where servers' stderr and errors end up.
type maskedLog struct {
	slog.Handler
	relay *Relay
}

func (l maskedLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return maskedLog{l.Handler.WithAttrs(attrs), l.relay}
}

func (l maskedLog) WithGroup(name string) slog.Handler {
	return maskedLog{l.Handler.WithGroup(name), l.relay}
}

func (l maskedLog) Handle(ctx context.Context, record slog.Record) error {
	masker := l.relay.latestMasker.Load()
	masked := slog.NewRecord(record.Time, record.Level, masker.Mask(record.Message), record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			attr = slog.String(attr.Key, masker.Mask(attr.Value.String()))
		}
		masked.AddAttrs(attr)
		return true
	})
	return l.Handler.Handle(ctx, masked)
}
