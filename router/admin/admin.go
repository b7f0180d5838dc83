// Package admin is the operator's view of toolsift, for the dashboard and the
// command line: activity, approvals, pins, tokens and servers. It checks no
// credentials by itself; whoever holds an Admin is the operator.
package admin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/toolsift/toolsift/router/internal/store"
)

// Errors to test for with errors.Is.
var (
	// ErrNotFound says that the thing named does not exist, or no longer does.
	ErrNotFound = store.ErrNotFound
	// ErrAnswered says that an approval was answered already, or has expired.
	ErrAnswered = store.ErrAnswered
	// ErrScope says that an approval does not offer the scope of an answer.
	ErrScope = store.ErrScope
	// ErrCursor says that a Filter's Before did not come from Record.Cursor.
	ErrCursor = store.ErrCursor
)

// Instance is a live toolsift process that shares the store.
type Instance = store.Instance

// Options say where the store is.
type Options struct {
	// DataDir is DefaultDataDir if empty.
	DataDir string
	// Store is a postgres:// URL. Empty means the SQLite file in DataDir.
	Store string
}

// Admin is safe for concurrent use. The methods about servers, tools and this
// process need a relay's Admin, not one from Open.
type Admin struct {
	store *store.Store
	// dataDir is set by Open alone, and so says that the store is this Admin's to close.
	dataDir string
	live    *live
}

// Open opens a store without starting a relay, and removes nothing from it.
func Open(ctx context.Context, o Options) (_ *Admin, err error) {
	if o.DataDir, err = orDefault(o.DataDir); err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, store.Options{DataDir: o.DataDir, Address: o.Store})
	if err != nil {
		return nil, err
	}
	return &Admin{store: s, dataDir: o.DataDir}, nil
}

// Close closes a store that Open opened. A relay's Admin ends with the relay.
func (a *Admin) Close() error {
	if a.dataDir == "" {
		return nil
	}
	return a.store.Close()
}

// Ping reports whether the store can be written.
func (a *Admin) Ping(ctx context.Context) error { return a.store.Ping(ctx) }

// Instances returns the live processes on the store, newest first.
func (a *Admin) Instances(ctx context.Context) ([]Instance, error) { return a.store.Instances(ctx) }

func orDefault(dataDir string) (string, error) {
	if dataDir == "" {
		return DefaultDataDir()
	}
	return dataDir, nil
}

// DefaultDataDir returns the platform's place for one user's toolsift data.
func DefaultDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "toolsift"), nil
	}
	if dir := os.Getenv("LOCALAPPDATA"); runtime.GOOS == "windows" && dir != "" {
		return filepath.Join(dir, "toolsift"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no data directory: %w; give one with --data-dir", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "toolsift", "data"), nil
	}
	return filepath.Join(home, ".local", "share", "toolsift"), nil
}
