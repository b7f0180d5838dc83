package files

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/toolsift/toolsift/router/internal/child"
)

// batchBytes keeps a command line under Windows's limit of 32 KiB.
const batchBytes = 28 << 10

// shortlist drops the files that hold no match. That is all that ripgrep is
// asked: every line of an answer is read through the root, so both engines give
// the same answer under the same confinement.
func (s *search) shortlist(ctx context.Context, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	if s.found.Engine == "ripgrep" {
		kept, err := s.askRipgrep(ctx, names)
		if err == nil || ctx.Err() != nil {
			return kept
		}
		// It takes a few patterns differently, such as \Q...\E, and fails on a file that it cannot read.
		s.found.Engine = "builtin"
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	kept := make([]string, len(names))
	for i, name := range names {
		group.Go(func() error {
			if s.mayMatch(ctx, name) {
				kept[i] = name
			}
			return nil
		})
	}
	_ = group.Wait()
	return slices.DeleteFunc(kept, func(name string) bool { return name == "" })
}

// mayMatch keeps a file that it cannot open, for scan to count.
func (s *search) mayMatch(ctx context.Context, name string) (matched bool) {
	file, _, err := s.folder.open(name, s.hidden)
	if err != nil {
		return true
	}
	defer file.Close()
	_ = eachLine(ctx, file, func(line []byte) bool {
		matched = s.re.Match(line)
		return !matched
	})
	return matched
}

func (s *search) askRipgrep(ctx context.Context, names []string) ([]string, error) {
	args := []string{"--no-config", "--files-with-matches", "--null", "--text", "--crlf", "--path-separator=/", "--regexp=" + s.Pattern, "--"}
	for _, name := range names {
		// A bare "-" would mean stdin.
		args = append(args, "./"+name)
	}
	cmd := exec.CommandContext(ctx, s.folder.Ripgrep, args...)
	cmd.Dir, cmd.Env = s.folder.Path, child.Environ()
	out, err := cmd.Output()
	const noMatch = 1
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != noMatch) {
		return nil, err
	}
	matched := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		matched[strings.TrimPrefix(name, "./")] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return !matched[name] }), nil
}
