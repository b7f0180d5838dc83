package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"time"
)

// Instance is a live process that has announced itself.
type Instance struct {
	// Kind is the command that it runs, such as "serve" or "stdio".
	Kind string
	// URL is where its pages are, if it serves any.
	URL, ConfigPath string
	// AdminTokenHash is the HashSecret of its admin token.
	AdminTokenHash string
	// Started is set by the store.
	Started time.Time

	id int64
}

// Announce tells other processes about this one, in place of what it said before.
func (s *Store) Announce(ctx context.Context, in Instance) error {
	in.Started = s.Self().Started
	if in.Started.IsZero() {
		in.Started = time.Now()
	}
	s.announced.Store(&in)
	return s.write(ctx, func(t *tx) error {
		_, err := t.exec(`INSERT INTO instances VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
			kind = excluded.kind, url = excluded.url, config_path = excluded.config_path, admin_token_hash = excluded.admin_token_hash`,
			s.instance, in.Started.UnixNano(), in.Kind, in.URL, in.ConfigPath, in.AdminTokenHash)
		if err == nil && in.AdminTokenHash != "" {
			err = t.setValue(adminSpace, lastAdminKey, []byte(in.AdminTokenHash))
		}
		return err
	})
}

// Self returns what this process last announced.
func (s *Store) Self() Instance {
	if in := s.announced.Load(); in != nil {
		return *in
	}
	return Instance{}
}

// Instances returns the live processes that have announced a Kind, newest first.
func (s *Store) Instances(ctx context.Context) ([]Instance, error) {
	live, _, err := s.census(ctx)
	return slices.DeleteFunc(live, func(in Instance) bool { return in.Kind == "" }), err
}

func (s *Store) census(ctx context.Context) (live, gone []Instance, err error) {
	listed, err := all(s.read(ctx), func(rows *sql.Rows, in *Instance) error {
		return rows.Scan(&in.id, (*instant)(&in.Started), &in.Kind, &in.URL, &in.ConfigPath, &in.AdminTokenHash)
	}, `SELECT id, started, kind, url, config_path, admin_token_hash FROM instances ORDER BY started DESC`)
	if err != nil {
		return nil, nil, err
	}
	for _, in := range listed {
		ended := false
		if in.id != s.instance {
			if ended, err = s.backend.gone(ctx, in.id); err != nil {
				return nil, nil, err
			}
		}
		if ended {
			gone = append(gone, in)
		} else {
			live = append(live, in)
		}
	}
	return live, gone, nil
}

// retireGone retires the instances that died. One that was only cut off from
// PostgreSQL comes back here, and its calls' outcomes replace the marks.
func (s *Store) retireGone(ctx context.Context) error {
	live, gone, err := s.census(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(live, func(in Instance) bool { return in.id == s.instance }) {
		err = s.Announce(ctx, s.Self())
	}
	for _, in := range gone {
		err = errors.Join(err, s.retire(ctx, in.id))
	}
	return err
}

const forgetInstance = `DELETE FROM instances WHERE id = ?`

// retire marks the calls that an instance left unfinished, and forgets it.
// A waiting call stays while its approval can still be used.
func (s *Store) retire(ctx context.Context, instance int64) error {
	reasons := map[string]string{
		StatusRunning: "toolsift stopped while the call was running; it may or may not have taken effect",
		StatusWaiting: "toolsift stopped before the call was sent",
	}
	var unfinished []Record
	for status := range reasons {
		records, err := s.Records(ctx, Filter{Status: status, Limit: math.MaxInt32, Brief: true})
		if err != nil {
			return err
		}
		unfinished = append(unfinished, records...)
	}
	return s.write(ctx, func(t *tx) error {
		for _, r := range slices.Backward(unfinished) {
			abandoned, err := one(t.query, column[int], `SELECT count(*) FROM records WHERE id = ? AND instance = ?
				AND (status = 'running' OR NOT EXISTS (SELECT 1 FROM approvals WHERE `+unspent+`record_id = records.id))`, r.ID, instance)
			if err == nil && abandoned > 0 {
				err = t.closeRecord(r.ID, r.Status, StatusInterrupted, reasons[r.Status])
			}
			if err != nil {
				return err
			}
		}
		_, err := t.exec(forgetInstance, instance)
		return err
	})
}
