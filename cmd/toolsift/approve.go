package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/toolsift/toolsift/router/admin"
	"golang.org/x/term"
)

func newApproveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Let a waiting call run",
		Long: `Show a waiting call and let it run. At a terminal it asks first. Anywhere else
it needs the admin token in TOOLSIFT_ADMIN_TOKEN.`,
		Args: cobra.ExactArgs(1),
	}
	scope := cmd.Flags().String("scope", "once", `"once", or always for this "tool" or this "server"`)
	return onStore(cmd, func(cmd *cobra.Command, a *admin.Store, args []string) error {
		approval, err := findApproval(cmd, a, args[0])
		if err != nil {
			return err
		}
		if *scope != "once" && !slices.Contains(approval.Choices, *scope) {
			return fmt.Errorf("--scope %q is not offered for this call; use %s", *scope, strings.Join(approval.Choices, " or "))
		}
		extent := map[string]string{"once": "once", "tool": "now, and always for this tool", "server": "now, and always for this server"}[*scope]
		printApproval(cmd.OutOrStdout(), approval)
		by := "admin"
		// One that was answered meanwhile needs no question: the answer below says what became of it.
		if approval.State == "pending" {
			if by, err = confirmAsOperator(cmd, a, "Approve "+extent+"?"); err != nil {
				return err
			}
		}
		return answerApproval(cmd, a, approval.ID, admin.Answer{Approve: true, Scope: *scope, By: by}, "Approved "+extent+".")
	})
}

func newRejectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reject ID", Short: "Refuse a waiting call", Args: cobra.ExactArgs(1)}
	return onStore(cmd, func(cmd *cobra.Command, a *admin.Store, args []string) error {
		approval, err := findApproval(cmd, a, args[0])
		if err != nil {
			return err
		}
		return answerApproval(cmd, a, approval.ID, admin.Answer{By: "cli"}, "Rejected "+oneLine(approval.Server+"/"+approval.Tool)+".")
	})
}

// findApproval takes an approval's ID, or the address that ends in it.
func findApproval(cmd *cobra.Command, a *admin.Store, name string) (admin.Approval, error) {
	approval, err := a.Approval(cmd.Context(), strings.TrimSpace(name[strings.LastIndexByte(name, '/')+1:]))
	if errors.Is(err, admin.ErrNotFound) {
		err = fmt.Errorf(`no approval %q; "toolsift approvals" lists them, given the relay's --data-dir or --store`, name)
	}
	return approval, err
}

func answerApproval(cmd *cobra.Command, a *admin.Store, id string, answer admin.Answer, done string) error {
	if err := a.Answer(cmd.Context(), id, answer); err != nil {
		return fmt.Errorf("approval %s: %w", id, err)
	}
	fmt.Fprintln(cmd.OutOrStdout(), done)
	return nil
}

func printApproval(out io.Writer, a admin.Approval) {
	for _, line := range [][2]string{{"Caller", a.Caller}, {"Server", a.Server}, {"Tool", a.Tool}, {"Risk", a.Risk}, {"Reason", a.Reason}} {
		if line[1] != "" {
			fmt.Fprintf(out, "%-11s%s\n", line[0]+":", oneLine(line[1]))
		}
	}
	arguments := a.Arguments
	if laidOut := new(bytes.Buffer); json.Indent(laidOut, []byte(arguments), "", "  ") == nil {
		arguments = laidOut.String()
	}
	fmt.Fprintf(out, "Arguments: %s\n", strings.ReplaceAll(printable(arguments), "\n", "\n           "))
}

func atTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// confirmAsOperator keeps a script, or an agent's shell tool, from widening what
// may run. It returns who agreed: the holder of the admin token, or a person at the terminal.
func confirmAsOperator(cmd *cobra.Command, a *admin.Store, question string) (by string, err error) {
	secret := strings.TrimSpace(os.Getenv("TOOLSIFT_ADMIN_TOKEN"))
	if isAdmin, err := a.IsAdminToken(cmd.Context(), secret); isAdmin || err != nil {
		return "admin", err
	}
	if !atTerminal() {
		if secret != "" {
			return "", errors.New("TOOLSIFT_ADMIN_TOKEN is not the admin token of a relay on this store; correct it, or run this at a terminal")
		}
		return "", errors.New("this needs a person: run it at a terminal, or set TOOLSIFT_ADMIN_TOKEN to the admin token")
	}
	fmt.Fprint(cmd.ErrOrStderr(), question, " [y/N] ")
	if reply := readReply(cmd.Context()); reply != "y" && reply != "yes" {
		return "", errors.New("not confirmed; nothing was changed")
	}
	return "terminal", nil
}

// readReply returns a typed line in lower case, or "" after an interrupt.
func readReply(ctx context.Context) string {
	typed := make(chan string, 1)
	// A read of the terminal cannot be cancelled; after an interrupt it ends with the process.
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-typed:
		return line
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return ""
	}
}
