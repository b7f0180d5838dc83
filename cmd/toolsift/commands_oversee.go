package main

import "github.com/spf13/cobra"

func overseeCommands() []*cobra.Command { return nil }
