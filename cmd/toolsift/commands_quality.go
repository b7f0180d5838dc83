package main

import "github.com/spf13/cobra"

func qualityCommands() []*cobra.Command { return nil }
