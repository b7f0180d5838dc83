package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

// A record that waits for its client has a deadline, which any process can act on.
// It is kept among the handles, whose other IDs are digests and never have this prefix.
const deadlinePrefix = "record:"

// ReasonNoInput is the error of a call whose client left a server's question unanswered.
const ReasonNoInput = "the client did not come back with the input that the server asked for"

const reasonApprovalExpired = "the approval expired"

// setDeadline replaces the time at which a record expires, if it is then waiting or needs input.
func (t *tx) setDeadline(recordID string, at time.Time) error {
	_, err := t.exec(`INSERT INTO handles (id, expires) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET expires = excluded.expires`,
		deadlinePrefix+recordID, nanos(at))
	return err
}

// expire ends the approvals, handles and records whose time has run out.
func (s *Store) expire(ctx context.Context, now time.Time) error {
	due, err := one(s.read(ctx), column[int], `SELECT (SELECT count(*) FROM approvals WHERE `+unspent+`expires <= ?)
		+ (SELECT count(*) FROM handles WHERE expires <= ?)`, nanos(now), nanos(now))
	if err != nil || due == 0 {
		return err
	}
	return s.write(ctx, func(t *tx) error {
		if err := t.expireApprovals("expires <= ?", nanos(now)); err != nil {
			return err
		}
		return t.expireHandles(now)
	})
}

func (t *tx) expireHandles(now time.Time) error {
	ids, err := all(t.query, column[string], `DELETE FROM handles WHERE expires <= ? RETURNING id`, nanos(now))
	for i := 0; i < len(ids) && err == nil; i++ {
		if id, isRecord := strings.CutPrefix(ids[i], deadlinePrefix); isRecord {
			err = errors.Join(
				t.closeRecord(id, StatusInputRequired, StatusExpired, ReasonNoInput),
				t.closeRecord(id, StatusWaiting, StatusExpired, reasonApprovalExpired))
		}
	}
	return err
}
