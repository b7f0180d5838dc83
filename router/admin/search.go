package admin

import (
	"cmp"
	"context"

	"github.com/toolsift/toolsift/router/internal/fulltext"
)

// Page is some records, newest first, and the way to the older ones.
type Page = fulltext.Page

// FindRecords is Records for those whose names, query, arguments or error hold
// every word of a text, if one is given. In a process without the full-text index
// a page may end early, with no record at all; go on for as long as it has Older.
func (a *Admin) FindRecords(ctx context.Context, text string, f Filter) (Page, error) {
	var index *fulltext.Index
	if a.live != nil {
		index = a.live.index.Load()
	}
	f.Limit = cmp.Or(max(f.Limit, 0), 100)
	return fulltext.Search(ctx, a.store, index, text, f)
}
