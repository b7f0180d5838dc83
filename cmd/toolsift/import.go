package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolsift/toolsift/cmd/toolsift/internal/importer"
)

func newImportCommand() *cobra.Command {
	var o importer.Options
	var undo, asJSON bool
	cmd := &cobra.Command{
		Use:   "import [FILE...]",
		Short: "Bring the servers of Claude, Cursor, VS Code and other hosts into toolsift's config",
		Long: `Finds the hosts' MCP files, or takes the ones named, merges their servers into toolsift's
config, and prints the entry to put in each host. Only --apply changes a host's file.`,
		RunE: func(cmd *cobra.Command, files []string) error {
			out := cmd.OutOrStdout()
			if o.Files = files; undo {
				return undoImport(out, files, asJSON)
			}
			report, err := importer.Run(o)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(out, report)
			} else {
				printImport(out, report, o)
			}
			if err == nil && report.Failed() {
				return errors.New("not every file could be imported")
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Config, "config", "", "the config to merge into (default: toolsift/config.json in your config directory)")
	flags.StringVar(&o.DataDir, "data-dir", "", "the data directory to name in the hosts' entries")
	flags.BoolVar(&o.Project, "project", false, "also take the servers of the project in this folder")
	flags.BoolVar(&o.DryRun, "dry-run", false, "only show what would be done")
	flags.BoolVar(&o.Apply, "apply", false, "replace the imported servers in each host's file with toolsift's entry, after a backup")
	flags.BoolVar(&undo, "undo", false, "put the hosts' files back as they were before --apply")
	flags.BoolVar(&asJSON, "json", false, "print the outcome as JSON")
	cmd.MarkFlagsMutuallyExclusive("undo", "apply")
	cmd.MarkFlagsMutuallyExclusive("undo", "dry-run")
	return cmd
}

func printImport(out io.Writer, report *importer.Report, o importer.Options) {
	added, waiting, edited := 0, false, false
	for _, file := range report.Files {
		fmt.Fprintln(out, oneLine(strings.TrimPrefix(file.Host+": "+file.Path, ": ")))
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, server := range file.Servers {
			fmt.Fprintf(table, "  %s\t%s\n", oneLine(server.Name), oneLine(importOutcome(server)))
			if server.Status == importer.Added {
				added++
			}
		}
		_ = table.Flush()
		switch {
		case file.Backup != "":
			edited = true
			fmt.Fprintf(out, "  This host now starts toolsift. Backup: %s\n", oneLine(file.Backup))
		case file.Applied:
			fmt.Fprintln(out, "  This host already starts toolsift.")
		case file.Error != "":
			fmt.Fprintf(out, "  Error: %s\n", oneLine(file.Error))
		}
		if file.Entry != "" && (!file.Applied || file.Backup != "") {
			waiting = waiting || !file.Applied && file.Error == ""
			fmt.Fprintf(out, "  Its entry, in place of the imported servers:\n\n    %s\n", strings.ReplaceAll(printable(strings.TrimSpace(file.Entry)), "\n", "\n    "))
		}
		fmt.Fprintln(out)
	}
	switch path := oneLine(report.Config); {
	case len(report.Files) == 0:
		fmt.Fprintf(out, "No host has servers to import. Name a file (toolsift import FILE), or add servers to %s.\n", path)
	case o.DryRun:
		fmt.Fprintf(out, "Nothing was written. Servers that would be added to %s: %d.\n", path, added)
	default:
		fmt.Fprintf(out, "Servers added to %s: %d.\n", path, added)
	}
	for _, note := range report.Notes {
		fmt.Fprintln(out, oneLine(note))
	}
	if edited {
		fmt.Fprintln(out, `Next: check the servers with "toolsift doctor", and restart the hosts. "toolsift import --undo" puts their files back.`)
	} else if waiting && !o.DryRun {
		fmt.Fprintln(out, `Next: check the servers with "toolsift doctor". Then put each entry in its host, or run this again with --apply.`)
	}
}

func importOutcome(server importer.Server) string {
	outcome := map[string]string{
		importer.Added: "added", importer.Joined: "joined with the same server of another host",
		importer.Present: "already in the config", importer.Left: "left in the host",
	}[server.Status]
	if cmp.Or(server.As, server.Name) != server.Name {
		outcome += fmt.Sprintf(", as %q", server.As)
	}
	if server.Disabled {
		outcome += ", switched off"
	}
	return strings.TrimSuffix(outcome+": "+server.Reason, ": ")
}

func undoImport(out io.Writer, files []string, asJSON bool) error {
	outcomes, err := importer.Undo(files)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(out, outcomes)
	} else {
		printUndo(out, outcomes)
	}
	if err == nil && slices.ContainsFunc(outcomes, func(r importer.Restored) bool { return r.Error != "" }) {
		return errors.New("not every file could be restored")
	}
	return err
}

func printUndo(out io.Writer, outcomes []importer.Restored) {
	for _, outcome := range outcomes {
		switch path := oneLine(outcome.Path); {
		case outcome.Error != "":
			fmt.Fprintf(out, "Error: %s\n", oneLine(outcome.Error))
		case outcome.Exact:
			fmt.Fprintf(out, "Restored %s\n", path)
		default:
			fmt.Fprintf(out, "Put the servers back in %s, and kept its later changes. The old file is %s\n", path, oneLine(outcome.Backup))
		}
	}
	if len(outcomes) == 0 {
		fmt.Fprintln(out, "Nothing to undo.")
	}
}
