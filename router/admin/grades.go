package admin

import (
	"context"
	"sync"
	"time"

	"github.com/toolsift/toolsift/catalogs/lint"
	"github.com/toolsift/toolsift/router/internal/store"
)

const (
	// gradedFailures is how many of the latest errors count towards the grades.
	gradedFailures = 2000
	// gradesLifetime is how long grades stand while the catalog does, before newer errors are taken in.
	gradesLifetime = 5 * time.Minute
	// gradesWait is long enough to grade a small catalog.
	gradesWait = 50 * time.Millisecond
)

type (
	// ServerGrade is a server's mark, with those of its tools.
	ServerGrade = lint.Server
	// ToolGrade is a tool's mark, and the findings that cost it points.
	ToolGrade = lint.Tool
	// Finding is one complaint about a definition, and its fix.
	Finding = lint.Finding
	// Mark is a score and its letter. The zero value is no mark.
	Mark = lint.Mark
)

// Grade grades the tools that the top-level policy permits, by their definitions and their recorded errors.
func (a *Admin) Grade(ctx context.Context) (*lint.Report, error) {
	failed, err := a.store.Records(ctx, store.Filter{Kind: "call", Status: "error", Limit: gradedFailures, Brief: true})
	if err != nil {
		return nil, err
	}
	var o lint.Options
	for _, r := range failed {
		o.Failures = append(o.Failures, lint.Failure{Server: r.Server, Tool: r.Tool, Text: r.Error})
	}
	catalog, _ := a.relay.Catalog()
	return lint.Grade(catalog, o)
}

// grades is the last result of Grade, and what it was made from.
type grades struct {
	mu       sync.Mutex
	byServer map[string]ServerGrade
	tag      string
	busy     bool
	// made is when grading last ended, and took is how long it ran.
	made time.Time
	took time.Duration
}

// LatestGrades is Grade by server name, for a page that cannot wait: a large catalog takes
// seconds. It gives the last result, or none, and has a new one made in the background if that is stale.
func (a *Admin) LatestGrades() map[string]ServerGrade {
	g := &a.grades
	_, tag := a.relay.CatalogJSON()
	g.mu.Lock()
	defer g.mu.Unlock()
	// A catalog that keeps changing is graded a tenth of the time at most.
	if age := time.Since(g.made); !g.busy && (tag != g.tag && age > 9*g.took || age > gradesLifetime) {
		g.busy = true
		done := make(chan struct{})
		go func() { // it ends by itself, and Close need not wait for it
			defer close(done)
			a.regrade(tag)
		}()
		g.mu.Unlock()
		select {
		case <-done:
		case <-time.After(gradesWait):
		}
		g.mu.Lock()
	}
	return g.byServer
}

func (a *Admin) regrade(tag string) {
	g, started := &a.grades, time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	report, err := a.Grade(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy, g.made, g.took = false, time.Now(), time.Since(started)
	if err != nil {
		return // the tag stays stale, so a later page tries again
	}
	g.tag, g.byServer = tag, map[string]ServerGrade{}
	for _, server := range report.Servers {
		g.byServer[server.Name] = server
	}
}
