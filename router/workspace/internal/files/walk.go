package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// walker lists folders as fast_search and fast_tree see them. It follows no symlink.
type walker struct {
	folder         *Folder
	hidden         identities
	start, glob    string
	includeIgnored bool
}

// place is a folder, with the ignore rules of those above it.
type place struct {
	path  string
	rules []ignoreRule
}

func (f *Folder) walker(ctx context.Context, name, glob string, includeIgnored bool) (*walker, place, error) {
	if !doublestar.ValidatePattern(glob) {
		return nil, place{}, fmt.Errorf("the glob %q is malformed; use a form such as *.go or src/**/*.{ts,tsx}", glob)
	}
	start, err := f.resolve(name)
	if err != nil {
		return nil, place{}, explain(name, err)
	}
	w := &walker{f, f.hidden(), start, strings.TrimPrefix(glob, "./"), includeIgnored}
	at := place{path: "."}
	for step := range strings.SplitSeq(start, "/") {
		if dir, err := f.enter(at.path, w.hidden); err == nil {
			at.rules = append(at.rules, readIgnoreFiles(ctx, dir, at.path)...)
			dir.Close()
		}
		at.path = path.Join(at.path, step)
	}
	return w, at, nil
}

// list returns a folder's entries, folders first and then by name, and the rules that hold inside it.
func (w *walker) list(ctx context.Context, at place) ([]fs.DirEntry, []ignoreRule, error) {
	dir, err := w.folder.enter(at.path, w.hidden)
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return nil, nil, err
	}
	rules := slices.Concat(at.rules, readIgnoreFiles(ctx, dir, at.path))
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == ".git" || w.isHidden(entry) ||
			!w.includeIgnored && ignored(rules, path.Join(at.path, entry.Name()), entry.IsDir())
	})
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int {
		return cmp.Or(cmp.Compare(b.Type()&fs.ModeDir, a.Type()&fs.ModeDir), strings.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name())))
	})
	return entries, rules, nil
}

func (w *walker) isHidden(entry fs.DirEntry) bool {
	if !entry.IsDir() {
		return false
	}
	info, err := entry.Info()
	return err != nil || w.hidden.has(info)
}

// wanted matches the glob against a file's name, or, if it has a slash, its path from the root or from the start.
func (w *walker) wanted(file string) bool {
	if !strings.Contains(w.glob, "/") {
		return w.glob == "" || doublestar.MatchUnvalidated(w.glob, path.Base(file))
	}
	return doublestar.MatchUnvalidated(w.glob, file) || doublestar.MatchUnvalidated(w.glob, strings.TrimPrefix(file, w.start+"/"))
}

// eachFile passes on the wanted files below a place until visit returns false.
// It counts the folders that it could not read.
func (w *walker) eachFile(ctx context.Context, at place, unread *int, visit func(file string) bool) bool {
	entries, rules, err := w.list(ctx, at)
	if err != nil {
		*unread++
	}
	for _, entry := range entries {
		name := path.Join(at.path, entry.Name())
		switch {
		case ctx.Err() != nil,
			entry.IsDir() && !w.eachFile(ctx, place{name, rules}, unread, visit),
			entry.Type().IsRegular() && w.wanted(name) && !visit(name):
			return false
		}
	}
	return true
}
