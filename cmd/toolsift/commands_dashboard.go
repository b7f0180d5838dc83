package main

import "github.com/spf13/cobra"

func dashboardCommands() []*cobra.Command { return []*cobra.Command{newDashboardCommand()} }
