package store

import (
	"context"
	"time"
)

// Value returns what SetValue stored, or ErrNotFound.
func (s *Store) Value(ctx context.Context, space, key string) ([]byte, error) {
	return one(s.read(ctx), column[[]byte], `SELECT value FROM named_values WHERE id = ?`, digest(space, key))
}

// SetValue stores bytes under a key within a space, such as "catalog".
func (s *Store) SetValue(ctx context.Context, space, key string, value []byte) error {
	return s.write(ctx, func(t *tx) error { return t.setValue(space, key, value) })
}

func (t *tx) setValue(space, key string, value []byte) error {
	_, err := t.exec(`INSERT INTO named_values VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET value = excluded.value`, digest(space, key), space, value)
	return err
}

// SwapValue replaces a value if it is still old, and reports whether it did.
func (s *Store) SwapValue(ctx context.Context, space, key string, old, value []byte) (swapped bool, err error) {
	var changed int64
	err = s.write(ctx, func(t *tx) error {
		changed, err = t.exec(`UPDATE named_values SET value = ? WHERE id = ? AND value = ?`, value, digest(space, key), old)
		return err
	})
	return changed > 0 && err == nil, err
}

// DeleteValue removes a value, if there is one.
func (s *Store) DeleteValue(ctx context.Context, space, key string) error {
	return s.exec(ctx, `DELETE FROM named_values WHERE id = ?`, digest(space, key))
}

// PutHandle stores a payload for a time, and returns a random handle to it.
// The handle is stored hashed, and works only with the same binding.
func (s *Store) PutHandle(ctx context.Context, binding string, payload []byte, ttl time.Duration) (handle string, err error) {
	handle = newSecret("")
	if err := s.exec(ctx, `INSERT INTO handles VALUES (?, ?, ?)`, digest(handle, binding), nanos(time.Now().Add(ttl)), payload); err != nil {
		return "", err
	}
	return handle, nil
}

// PeekHandle returns a handle's payload without spending it, or ErrNotFound.
func (s *Store) PeekHandle(ctx context.Context, handle, binding string) ([]byte, error) {
	return one(s.read(ctx), column[[]byte], `SELECT payload FROM handles WHERE id = ? AND expires > ?`, digest(handle, binding), time.Now().UnixNano())
}

// TakeHandle spends a handle and returns its payload, or ErrNotFound.
func (s *Store) TakeHandle(ctx context.Context, handle, binding string) (payload []byte, err error) {
	// A wrong guess should not queue with the writers.
	if payload, err = s.PeekHandle(ctx, handle, binding); err != nil {
		return nil, err
	}
	err = s.write(ctx, func(t *tx) error {
		_, err := one(t.query, column[string], `DELETE FROM handles WHERE id = ? RETURNING id`, digest(handle, binding))
		return err
	})
	if err != nil {
		return nil, err
	}
	return payload, nil
}
