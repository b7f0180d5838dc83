package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolsift/toolsift/router"
)

func qualityCommands() []*cobra.Command {
	return []*cobra.Command{newLintCommand(), newCompareCommand(), newWorkspaceCommand()}
}

// awaitTools waits for the servers, names those that are down, and fails if there is no tool to judge.
func awaitTools(cmd *cobra.Command, r *router.Router) (down int, err error) {
	if err := r.Wait(cmd.Context()); err != nil {
		return 0, err
	}
	for _, server := range r.Servers() {
		if server.State == "down" {
			down++
			fmt.Fprintf(cmd.ErrOrStderr(), "Server %q is down: %s\n", server.Name, oneLine(server.Reason))
		}
	}
	if len(r.Engine().Entries()) == 0 {
		return down, errNoTools
	}
	return down, nil
}

var errNoTools = errors.New("there are no tools; name a --catalog file that has some, or add servers with `toolsift import`")
