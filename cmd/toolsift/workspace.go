package main

import (
	"github.com/spf13/cobra"

	"github.com/toolsift/toolsift/router/admin"
	"github.com/toolsift/toolsift/router/workspace"
)

func newWorkspaceCommand() *cobra.Command {
	o := workspace.Options{Version: version}
	cmd := &cobra.Command{
		Use:   "workspace",
		Short: "Serve the built-in file, search and shell tools as a stdio MCP server",
		Long: "Serve the built-in file, search and shell tools as a stdio MCP server.\n" +
			`No policy stands before them here. To have the gate ask first, add {"builtin": "workspace"} to a config instead.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.DataDir == "" {
				if o.DataDir, err = admin.DefaultDataDir(); err != nil {
					return err
				}
			}
			return workspace.Serve(cmd.Context(), o, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&o.Root, "root", ".", "the `folder` that the read tools cannot leave")
	cmd.Flags().BoolVar(&o.Exec, "exec", false, "add warm_exec and batch_exec, which run any command as you")
	cmd.Flags().BoolVar(&o.FreshShell, "fresh-shell", false, "give each call a new shell")
	cmd.Flags().StringVar(&o.DataDir, "data-dir", "", "toolsift's data `folder`, to keep from the read tools (default: toolsift in your data directory)")
	return cmd
}
