package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolsift/toolsift/catalogs"
	"github.com/toolsift/toolsift/catalogs/lint"
)

type lintFlags struct {
	relay           relayFlags
	catalog, server string
	minScore        int
	asJSON, summary bool
}

func newLintCommand() *cobra.Command {
	var f lintFlags
	cmd := &cobra.Command{
		Use:     "lint [CATALOG]",
		Short:   "Grade tool definitions, and say how to mend them",
		Long:    "Grade the tools of a catalog file, or of the config's servers, from 0 to 100 and A to F.",
		Example: "  toolsift lint --summary\n  toolsift lint --server github\n  toolsift lint tools.json --min-score 80",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	f.relay.bind(cmd)
	cmd.Flags().StringVar(&f.catalog, "catalog", "", "grade this catalog `file` instead of starting the config's servers; - is stdin")
	cmd.Flags().StringVar(&f.server, "server", "", "report on this server alone")
	cmd.Flags().IntVar(&f.minScore, "min-score", 0, "exit with 1 if a server scores less, or is down")
	cmd.Flags().BoolVar(&f.summary, "summary", false, "print only the servers' grades")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the report as JSON")
	return cmd
}

func (f *lintFlags) run(cmd *cobra.Command, args []string) error {
	sources := slices.DeleteFunc(append([]string{f.catalog, cmp.Or(f.relay.config, f.relay.workspace)}, args...), func(s string) bool { return s == "" })
	switch {
	case len(sources) > 1:
		return errors.New("grade one thing at a time: a catalog file, or the servers of a config")
	case f.minScore < 0 || f.minScore > 100:
		return fmt.Errorf("--min-score is %d; give 0 to 100", f.minScore)
	case slices.Contains(args, ""):
		return errNoCatalogName
	case len(args) > 0:
		f.catalog = args[0]
	}
	report, down, err := f.grade(cmd)
	if err != nil {
		return err
	}
	if f.server != "" {
		at := slices.IndexFunc(report.Servers, func(s lint.Server) bool { return s.Name == f.server })
		if at < 0 {
			return fmt.Errorf("no server is named %q; `toolsift lint --summary` lists them", f.server)
		}
		if report.Servers[at].Grade == "" {
			return fmt.Errorf("server %q has no tools to grade; if it should, `toolsift doctor` says what is wrong", f.server)
		}
		report, down = &lint.Report{Mark: report.Servers[at].Mark, Servers: report.Servers[at : at+1]}, 0
	}
	if report.Grade == "" {
		return errNoTools
	}
	if f.asJSON {
		err = printJSON(cmd.OutOrStdout(), report)
	} else {
		err = printGrades(cmd.OutOrStdout(), report, f.summary)
	}
	return cmp.Or(err, f.checkScores(report, down))
}

func (f *lintFlags) grade(cmd *cobra.Command) (report *lint.Report, down int, err error) {
	if f.catalog != "" {
		e, err := readInput(cmd, f.catalog, loadCatalog)
		if err != nil {
			return nil, 0, err
		}
		var catalog catalogs.Catalog
		for _, info := range e.Servers() {
			server, _ := e.Server(info.Name)
			catalog.Servers = append(catalog.Servers, server)
		}
		report, err = lint.Grade(&catalog, lint.Options{})
		return report, 0, err
	}
	r, err := f.relay.open(cmd)
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	if down, err = awaitTools(cmd, r); err != nil {
		return nil, 0, err
	}
	report, err = r.Admin().Grade(cmd.Context())
	return report, down, err
}

func (f *lintFlags) checkScores(report *lint.Report, down int) error {
	low := slices.DeleteFunc(slices.Clone(report.Servers), func(s lint.Server) bool { return s.Grade == "" || s.Score >= f.minScore })
	switch {
	case len(low) > 0:
		lowest := slices.MinFunc(low, func(a, b lint.Server) int { return a.Score - b.Score })
		return fmt.Errorf("servers under --min-score %d: %d; the lowest is %q, with %d", f.minScore, len(low), lowest.Name, lowest.Score)
	case down > 0 && f.minScore > 0:
		return fmt.Errorf("servers that are down and cannot be graded: %d; `toolsift doctor` says how to mend them", down)
	}
	return nil
}

// printGrades ends with the table of servers, so that it is what stays on the screen.
func printGrades(to io.Writer, report *lint.Report, summary bool) error {
	out := bufio.NewWriter(to)
	for _, server := range report.Servers {
		if summary {
			break
		}
		printFindings(out, server.Name, server.Mark, server.Findings)
		for _, tool := range server.Tools {
			printFindings(out, server.Name+" / "+tool.Name, tool.Mark, tool.Findings)
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tGRADE\tSCORE\tTOOLS\tMOST TO GAIN")
	for _, server := range report.Servers {
		if server.Grade != "" {
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\n", oneLine(server.Name), server.Grade, server.Score, len(server.Tools), costliestRule(server))
		}
	}
	if len(report.Servers) > 1 {
		fmt.Fprintf(table, "(all)\t%s\t%d\t\t\n", report.Grade, report.Score)
	}
	return errors.Join(table.Flush(), out.Flush())
}

func printFindings(out io.Writer, name string, mark lint.Mark, findings []lint.Finding) {
	if len(findings) == 0 {
		return
	}
	fmt.Fprintf(out, "%s: %s %d\n", oneLine(name), mark.Grade, mark.Score)
	for _, f := range findings {
		fmt.Fprintf(out, "  -%-2d %s: %s\n      Fix: %s\n", f.Points, f.Rule, oneLine(f.Message), oneLine(f.Fix))
	}
	fmt.Fprintln(out)
}

func costliestRule(server lint.Server) (rule string) {
	points := map[string]int{}
	for _, tool := range server.Tools {
		for _, f := range tool.Findings {
			if points[f.Rule] += f.Points; points[f.Rule] > points[rule] {
				rule = f.Rule
			}
		}
	}
	return rule
}
