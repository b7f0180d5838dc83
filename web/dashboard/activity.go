package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolsift/toolsift/router/admin"
	"github.com/toolsift/toolsift/web/dashboard/internal/format"
)

const feedRecords = 100

type feed struct {
	query   url.Values
	filter  admin.Filter
	found   admin.Page
	threads []thread
	// servers, callers and tools are what the filters offer.
	servers, callers, tools []string
}

// A thread is a search and what it led to, oldest first, or else one record alone.
type thread struct {
	records []admin.Record
	// borrowed says that the search is only there to explain the rest: it is on another page, or fails the filter.
	borrowed bool
}

func (s *site) activity(r *http.Request) (page, error) {
	f := feed{query: r.URL.Query()}
	var err error
	if f.filter, err = parseFilter(f.query, time.Now()); err != nil {
		return page{}, err
	}
	f.filter.Limit, f.filter.Brief = feedRecords, true
	if f.found, err = s.findRecords(r, f.filter); err != nil {
		return page{}, err
	}
	if f.threads, err = s.threads(r.Context(), f.found.Records); err != nil {
		return page{}, err
	}
	if err := s.offerFilters(r.Context(), &f); err != nil {
		return page{}, err
	}
	return page{title: "Activity", section: "/activity", body: activityBody(f), refresh: atOnce}, nil
}

// threads groups a page of records. A thread takes the place of its newest record.
func (s *site) threads(ctx context.Context, records []admin.Record) ([]thread, error) {
	onPage := map[string]bool{}
	for _, r := range records {
		onPage[r.ID] = true
	}
	elsewhere := []string{}
	for _, r := range records {
		if r.SearchID != "" && !onPage[r.SearchID] {
			elsewhere = append(elsewhere, r.SearchID)
		}
	}
	borrowed, err := s.admin.Records(ctx, admin.Filter{IDs: elsewhere, Limit: len(elsewhere), Brief: true})
	if err != nil {
		return nil, err
	}
	searches := map[string]admin.Record{}
	for _, r := range slices.Concat(records, borrowed.Records) {
		if r.Kind == "search" {
			searches[r.ID] = r
		}
	}

	var threads []thread
	places := map[string]int{}
	for _, r := range records {
		first, led := searches[r.SearchID]
		if led = led && r.Kind != "search"; !led {
			first = r
		}
		place, started := places[first.ID]
		if !started {
			place, places[first.ID] = len(threads), len(threads)
			threads = append(threads, thread{records: []admin.Record{first}, borrowed: !onPage[first.ID]})
		}
		if led {
			threads[place].records = slices.Insert(threads[place].records, 1, r)
		}
	}
	return threads, nil
}

// offerFilters gathers the names that are configured and those in sight, which may be another process's.
func (s *site) offerFilters(ctx context.Context, f *feed) error {
	tokens, err := s.admin.Tokens(ctx)
	f.callers = []string{"default"}
	for _, token := range tokens {
		f.callers = append(f.callers, token.Name)
	}
	f.servers = s.admin.ServerNames()
	for _, r := range f.found.Records {
		f.servers, f.callers, f.tools = append(f.servers, r.Server), append(f.callers, r.Caller), append(f.tools, r.Tool)
	}
	for _, names := range []*[]string{&f.servers, &f.callers, &f.tools} {
		slices.Sort(*names)
		*names = slices.DeleteFunc(slices.Compact(*names), func(name string) bool { return name == "" })
	}
	return err
}

func (f feed) filtered() bool {
	return address("", f.query, "before", "") != ""
}

// preview is the line beside a record's name.
func preview(r admin.Record) string {
	switch {
	case r.Status == "denied" && r.Rule != "":
		// The error is what the caller read, which hides that the tool exists.
		return format.Line("by " + r.Rule)
	case r.Error != "":
		return format.Line(strings.TrimPrefix(r.Error, admin.ToolID(r.Server, r.Tool)+" did not run: "))
	case r.Kind == "search" && len(r.Hits) == 0 && r.Query != "":
		return "no hits"
	case r.Kind == "search", r.Kind == "describe" && len(r.Hits) > 1:
		return format.Line(strings.Join(r.Hits, ", "))
	case r.Kind == "describe":
		return "definition read"
	case r.Arguments == "{}":
		return ""
	}
	return format.Line(r.Arguments)
}

// missed says that a search found nothing good. An empty query browses, and so cannot miss.
func missed(r admin.Record) bool {
	return r.Kind == "search" && r.Status == "ok" && !r.Confident && r.Query != ""
}
