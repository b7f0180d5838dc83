package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolsift/toolsift/router"
)

func newServersCommand() *cobra.Command {
	var flags relayFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "servers",
		Short: "Start the configured servers and list their state and tools",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := flags.open(cmd)
			if err != nil {
				return err
			}
			defer r.Close()
			if err := r.Wait(cmd.Context()); err != nil {
				return err
			}
			servers := r.Servers()
			if len(servers) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "No servers are configured. `toolsift import` takes them from your hosts.")
				return nil
			}
			if !asJSON {
				return printServers(cmd.OutOrStdout(), servers)
			}
			for _, server := range servers {
				if err := printJSON(cmd.OutOrStdout(), server); err != nil {
					return err
				}
			}
			return nil
		},
	}
	flags.bind(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func printServers(out io.Writer, servers []router.ServerStatus) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tSTATE\tTRANSPORT\tPROTOCOL\tTOOLS\tTOKENS\tNOTE")
	for _, s := range servers {
		note := s.Reason
		if note == "" && len(s.Changed) > 0 {
			note = fmt.Sprintf("%d changed since first seen; see `toolsift pins`", len(s.Changed))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d\t%s\n", oneLine(s.Name), s.State, s.Transport, oneLine(s.Protocol), s.Tools, s.Tokens, oneLine(note))
	}
	return table.Flush()
}
