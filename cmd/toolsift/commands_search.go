package main

import "github.com/spf13/cobra"

func searchCommands() []*cobra.Command {
	return []*cobra.Command{newSearchCommand(), newDescribeCommand(), newEvalCommand(), newPackCommand()}
}
