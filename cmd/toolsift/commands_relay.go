package main

import "github.com/spf13/cobra"

func relayCommands() []*cobra.Command {
	return []*cobra.Command{newServeCommand(), newStdioCommand(), newCallCommand(), newServersCommand()}
}
