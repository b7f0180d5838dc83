package dashboard

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolsift/toolsift/router/admin"
)

const toolsPerPage = 100

type listing struct {
	query   url.Values
	servers []string
	// tools is one page of the total, from place start.
	tools        []admin.Tool
	start, total int
	// tag changes with the catalog, which tells the module to load it again.
	tag string
}

// catalog lists the tools. Its search is static/catalog.js, with the module or with searchJSON.
func (s *site) catalog(r *http.Request) (page, error) {
	l := listing{query: r.URL.Query(), servers: s.admin.ServerNames(), tools: s.admin.Engine().Entries()}
	if server := l.query.Get("server"); server != "" {
		l.tools = slices.DeleteFunc(slices.Clone(l.tools), func(tool admin.Tool) bool { return tool.Server != server })
	}
	_, l.tag = s.admin.CatalogJSON()
	l.total = len(l.tools)
	from, _ := strconv.Atoi(l.query.Get("from"))
	l.start = min(max(from, 0), max(l.total-1, 0))
	l.tools = first(l.tools[l.start:], toolsPerPage)
	return page{title: "Catalog", section: "/catalog", body: catalogBody(l), refresh: leisured}, nil
}

func (s *site) catalogJSON(w http.ResponseWriter, r *http.Request) {
	catalog, tag := s.admin.CatalogJSON()
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", strconv.Quote(tag))
	// A proxy that compresses makes the tag weak.
	if strings.TrimPrefix(r.Header.Get("If-None-Match"), "W/") == strconv.Quote(tag) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(catalog())
}

// searchJSON answers as the module does.
func (s *site) searchJSON(w http.ResponseWriter, r *http.Request) {
	result, err := s.admin.Engine().Search(admin.Query{Text: r.FormValue("q"), Server: r.FormValue("server"), Explain: true})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result)
}
