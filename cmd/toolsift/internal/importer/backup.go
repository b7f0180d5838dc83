package importer

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/toolsift/toolsift/cmd/toolsift/internal/importer/edit"
)

const changeSuffix = ".undo"

// change is one edit of a host's file. It is saved beside the backup, under its name and changeSuffix.
type change struct {
	Path    string     `json:"path"`
	Format  string     `json:"format"`
	Removed [][]string `json:"removed"`
	Set     []string   `json:"set"`
	// After is the hash of the file as the edit left it.
	After string `json:"after"`
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// applyChange saves the backup, and only then the file. It returns the backup's path.
func applyChange(folder string, c change, before, after []byte) (string, error) {
	// Backups are numbered, since the clock cannot be trusted to order them.
	number := 1
	earlier, _ := os.ReadDir(folder)
	for _, file := range earlier {
		prefix, _, _ := strings.Cut(file.Name(), "-")
		n, _ := strconv.Atoi(prefix)
		number = max(number, n+1)
	}
	backup := filepath.Join(folder, fmt.Sprintf("%04d-%s", number, strings.TrimPrefix(filepath.Base(c.Path), ".")))
	c.After = hash(after)
	record, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	if err := errors.Join(replaceFile(backup, before), replaceFile(backup+changeSuffix, record)); err != nil {
		return "", err
	}
	if now, readErr := os.ReadFile(c.Path); readErr != nil || !bytes.Equal(now, before) {
		err = errors.New("its host has just changed it")
	} else {
		err = replaceFile(c.Path, after)
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(backup+changeSuffix), os.Remove(backup))
	}
	return backup, nil
}

// Restored is the outcome of undoing one edit.
type Restored struct {
	Path string `json:"path"`
	// Exact says that the file has its old bytes. Otherwise it had changed since the edit,
	// so the servers were put back among those changes, and Backup is kept.
	Exact  bool   `json:"exact"`
	Backup string `json:"backup,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Undo takes back every edit that has a backup in the folder, the newest first.
func Undo(folder string) ([]Restored, error) {
	files, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	outcomes := []Restored{}
	for _, file := range slices.Backward(files) {
		if name, ok := strings.CutSuffix(file.Name(), changeSuffix); ok {
			outcome := Restored{Backup: filepath.Join(folder, name)}
			if err := outcome.restore(); err != nil {
				outcome.Error = fmt.Sprintf("cannot restore the backup %s: %v", outcome.Backup, err)
			}
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, nil
}

func (r *Restored) restore() error {
	var c change
	record, err := os.ReadFile(r.Backup + changeSuffix)
	if err != nil {
		return err
	}
	if json.Unmarshal(record, &c) != nil || c.Path == "" || len(c.Set) == 0 {
		return fmt.Errorf("its %s file is damaged; copy the backup into place, and remove that file", changeSuffix)
	}
	r.Path = c.Path
	restored, err := os.ReadFile(r.Backup)
	if err != nil {
		return err
	}
	now, err := os.ReadFile(c.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if r.Exact = err != nil || hash(now) == c.After || bytes.Equal(now, restored); !r.Exact {
		if restored, err = c.revert(restored, now); err != nil {
			return fmt.Errorf("%s has changed since, and %w", c.Path, err)
		}
	}
	if err := replaceFile(c.Path, restored); err != nil {
		return err
	}
	if err := os.Remove(r.Backup + changeSuffix); err != nil || !r.Exact {
		return err
	}
	backup := r.Backup
	r.Backup = ""
	return os.Remove(backup)
}

// revert takes the change back in a file that has been edited since, and keeps those edits.
func (c change) revert(before, now []byte) ([]byte, error) {
	old, err := edit.Open(c.Format, before)
	if err != nil {
		return nil, err
	}
	document, err := edit.Open(c.Format, now)
	if err != nil {
		return nil, errors.New("it can no longer be parsed")
	}
	for _, keys := range c.Removed {
		if len(keys) > 0 && document.Get(keys...) == nil {
			err = errors.Join(err, document.Set(keys, old.Get(keys...)))
		}
	}
	if previous := old.Get(c.Set...); previous != nil {
		err = errors.Join(err, document.Set(c.Set, previous))
	} else {
		err = errors.Join(err, document.Remove(c.Set))
	}
	if err != nil {
		return nil, err
	}
	return document.Bytes()
}

// replaceFile writes a file whole or not at all. It follows a link, keeps the mode, and makes a new file private.
func replaceFile(path string, data []byte) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode().Perm(); mode&0o200 == 0 {
			return fmt.Errorf("%s is read-only", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".toolsift-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
