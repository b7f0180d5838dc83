package workspace

import (
	"context"
	"encoding/json"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/toolsift/toolsift/router/internal/child"
)

type diagnosis struct {
	Root     string            `json:"root"`
	Versions map[string]string `json:"versions"`
	Switches map[string]bool   `json:"switches"`
	Counters map[string]int64  `json:"counters"`
	Hint     string            `json:"hint,omitempty"`
}

func (d *diagnosis) String() string {
	text, _ := json.MarshalIndent(d, "", "  ")
	return string(text)
}

func (s *server) doctor(ctx context.Context, _ struct{}) (*diagnosis, error) {
	d := &diagnosis{
		Root: s.folder.Path,
		Versions: map[string]string{
			"toolsift": s.Version, "go": runtime.Version(),
			"ripgrep": versionOf(ctx, s.folder.Ripgrep), "bash": versionOf(ctx, "bash"),
		},
		Switches: map[string]bool{"exec": s.Exec, "freshShell": s.FreshShell},
		Counters: map[string]int64{
			"calls": s.calls.Load(), "errors": s.failures.Load(),
			"cache_hits": s.folder.Cache.Hits.Load(), "cache_misses": s.folder.Cache.Misses.Load(),
			"shells_started": s.shells.Started.Load(), "timeouts": s.shells.Timeouts.Load(),
		},
	}
	if !s.Exec {
		d.Hint = `warm_exec and batch_exec are off. The user can switch them on with "exec": true in this server's config, or --exec.`
	}
	return d, nil
}

func versionOf(ctx context.Context, program string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Env = child.Environ()
	out, err := cmd.Output()
	if err != nil {
		return "not found"
	}
	first, _, _ := strings.Cut(string(out), "\n")
	return strings.TrimSpace(first)
}
