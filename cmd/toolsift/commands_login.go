package main

import "github.com/spf13/cobra"

func loginCommands() []*cobra.Command { return []*cobra.Command{newLoginCommand()} }
