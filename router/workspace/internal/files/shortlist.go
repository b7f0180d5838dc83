package files

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"path"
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
	// Entering a folder costs more than reading a small file, so neighbours share it.
	for rest := names; len(rest) > 0; {
		folder, count := path.Dir(rest[0]), 1
		for count < min(len(rest), 32) && path.Dir(rest[count]) == folder {
			count++
		}
		neighbours := rest[:count]
		rest = rest[count:]
		group.Go(func() error {
			s.blankMisses(ctx, folder, neighbours)
			return nil
		})
	}
	_ = group.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// blankMisses leaves the files that it cannot open, for scan to count.
func (s *search) blankMisses(ctx context.Context, folder string, names []string) {
	dir, err := s.folder.enter(folder, s.hidden)
	if err != nil {
		return
	}
	defer dir.Close()
	for i, name := range names {
		file, _, err := openIn(dir, path.Base(name))
		if err != nil {
			continue
		}
		matched := false
		_ = eachLine(ctx, file, func(line []byte) bool {
			matched = s.matches(line)
			return !matched
		})
		if file.Close(); !matched {
			names[i] = ""
		}
	}
}

// matches looks for the pattern's literal start first, which is far cheaper than starting the matcher.
func (s *search) matches(line []byte) bool {
	return bytes.Contains(line, s.prefix) && s.re.Match(line)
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
