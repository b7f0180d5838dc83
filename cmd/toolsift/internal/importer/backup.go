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
	"github.com/toolsift/toolsift/router/config"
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

// backupFolder is the same whichever config was imported into, so that --undo needs no other flag.
func backupFolder() (string, error) {
	if config.DefaultPath() == "" {
		return "", errors.New("there is no folder for backups, since HOME is not set")
	}
	return filepath.Join(filepath.Dir(config.DefaultPath()), "backups"), nil
}

// applyChange saves the backup, and only then the file. It returns the backup's path.
func applyChange(c change, before, after []byte) (string, error) {
	folder, err := backupFolder()
	if err != nil {
		return "", err
	}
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
	if err := errors.Join(replaceFile(backup, before, private), replaceFile(backup+changeSuffix, record, private)); err != nil {
		return "", err
	}
	if now, readErr := os.ReadFile(c.Path); readErr != nil || !bytes.Equal(now, before) {
		err = errors.New("its host has just changed it")
	} else {
		err = replaceFile(c.Path, after, asBefore)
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

// Undo takes back the edits of the given hosts' files, or else of all, the newest first.
func Undo(paths []string) ([]Restored, error) {
	folder, err := backupFolder()
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	outcomes := []Restored{}
	for _, file := range slices.Backward(files) {
		name, ok := strings.CutSuffix(file.Name(), changeSuffix)
		if !ok {
			continue
		}
		outcome := Restored{Backup: filepath.Join(folder, name)}
		c, err := readChange(outcome.Backup + changeSuffix)
		if len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return samePath(path, c.Path) }) {
			continue
		}
		if outcome.Path = c.Path; err == nil {
			err = outcome.restore(c)
		}
		if err != nil {
			outcome.Error = fmt.Sprintf("cannot restore the backup %s: %v", outcome.Backup, err)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

func readChange(path string) (c change, err error) {
	record, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(record, &c) != nil || c.Path == "" || len(c.Set) == 0) {
		err = fmt.Errorf("%s is damaged; copy the backup into place, and remove that file", path)
	}
	return c, err
}

func (r *Restored) restore(c change) error {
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
	if err := replaceFile(c.Path, restored, asBefore); err != nil {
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
