package router_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolsift/toolsift/router"
	"github.com/toolsift/toolsift/router/admin"
	"github.com/toolsift/toolsift/router/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start returns a router whose one server, "files", serves this folder.
func start(t *testing.T, policy string, o router.Options) (*router.Router, *config.Config) {
	t.Helper()
	o.Config, o.DataDir = config.Default(), filepath.Join(t.TempDir(), "data")
	o.Config.Servers = []config.Server{{Name: "files", Transport: "builtin", Builtin: "workspace", Root: "."}}
	o.Config.Policy.Default, o.Config.ToolSearch.Mode = policy, "off"
	r, err := router.New(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r, o.Config
}

// read returns the answer to a call that reads a file, and whether the call ran.
func read(ctx context.Context, r *router.Router, approve func(context.Context, string, []string) string) (answer string, ran bool) {
	result, err := r.Call(ctx, router.Call{Name: "files__fast_read", Arguments: []byte(`{"path":"router.go"}`), Approve: approve})
	answer = fmt.Sprint(string(result), err)
	return answer, strings.Contains(answer, "package router")
}

func TestAReloadedCopyOfTheConfigIsInForce(t *testing.T) {
	r, cfg := start(t, "allow", router.Options{})
	if answer, ran := read(t.Context(), r, nil); !ran {
		t.Fatal(answer)
	}
	next := *cfg
	next.Policy.Deny = []string{"files__fast_read"}
	if err := r.Reload(&next); err != nil {
		t.Fatal(err)
	}
	if answer, _ := read(t.Context(), r, nil); !strings.Contains(answer, "no tool is called") {
		t.Errorf("a denied tool answered %.200s", answer)
	}
}

func TestAMistypedDefaultDenies(t *testing.T) {
	r, _ := start(t, "Deny", router.Options{})
	if _, ran := read(t.Context(), r, nil); ran {
		t.Error("the call ran")
	}
}

func TestAMountedHandlerGivesTheAddressOfAnApproval(t *testing.T) {
	pages := func(*admin.Admin) http.Handler { return http.NotFoundHandler() }
	r, _ := start(t, "ask", router.Options{PublicURL: "https://tools.example.com", Pages: pages})
	r.Handler()
	if answer, _ := read(t.Context(), r, nil); !strings.Contains(answer, "https://tools.example.com/approvals/") {
		t.Error(answer)
	}
}

func TestACancelledCallLeavesNoQuestion(t *testing.T) {
	r, _ := start(t, "ask", router.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	answer, ran := read(ctx, r, func(context.Context, string, []string) string {
		cancel()
		return "once"
	})
	if waiting, err := r.Admin().Approvals(t.Context()); ran || len(waiting) > 0 || err != nil {
		t.Errorf("answered %.200s, and left %v, %v", answer, waiting, err)
	}
}

// The race detector and TestMain judge this one too.
func TestCallsMeetReloadsAndClose(t *testing.T) {
	r, cfg := start(t, "ask", router.Options{})
	var callers sync.WaitGroup
	ran := make(chan struct{})
	for worker := range 4 {
		callers.Go(func() {
			choice := []string{"once", ""}[worker%2]
			for {
				answer, ok := read(t.Context(), r, func(context.Context, string, []string) string { return choice })
				if strings.Contains(answer, "shutting down") {
					return
				}
				if ok {
					select {
					case ran <- struct{}{}:
					default:
					}
				}
			}
		})
	}
	for round := range 6 {
		<-ran
		next := *cfg
		next.Servers = []config.Server{cfg.Servers[0]}
		next.Servers[0].FreshShell = round%4 < 2 // every other reload restarts the server
		if err := r.Reload(&next); err != nil {
			t.Error(err)
		}
	}
	<-ran
	if err := r.Close(); err != nil {
		t.Error(err)
	}
	callers.Wait()
	if r.Reload(cfg) == nil {
		t.Error("a closed router took a config")
	}
}

// warnings is a log that passes on its lines.
type warnings chan string

func (w warnings) Write(line []byte) (int, error) {
	w <- string(line)
	return len(line), nil
}

func TestPatternsAreCheckedWhenToolsOrTheConfigChange(t *testing.T) {
	logged := make(warnings, 100)
	r, cfg := start(t, "allow", router.Options{Logger: slog.New(slog.NewTextHandler(logged, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	if err := r.Wait(t.Context()); err != nil {
		t.Fatal(err)
	}
	// The last is judged only once the new server has listed its tools.
	for _, server := range []string{"files", "more"} {
		next := *cfg
		next.Servers = []config.Server{cfg.Servers[0]}
		next.Servers[0].Name, next.Policy.Deny = server, []string{server + "__typo"}
		if err := r.Reload(&next); err != nil {
			t.Fatal(err)
		}
		select {
		case line := <-logged:
			if !strings.Contains(line, server+"__typo") {
				t.Errorf("got %s", line)
			}
		case <-time.After(time.Minute):
			t.Fatalf("no warning for %q", server)
		}
	}
}
