//go:build unix

package child

import (
	"io"
	"os/exec"
	"syscall"
)

// A killed relay can signal nobody, and Linux's parent-death signal reaches one
// child alone. So each group is led by a shell that waits for the end of a pipe
// from us and then ends the group. While it lives, the group's ID cannot be reused.
const watchScript = `trap '' TERM HUP INT; echo; read -r _; kill -TERM 0; kill -CONT 0; sleep 1; kill -KILL 0`

// Group is a command and its descendants, which end with toolsift even if it is killed.
type Group struct {
	id       int
	watchdog *exec.Cmd
	// lifeline is kept so that the collector does not close it.
	lifeline io.Closer
}

// StartGroup starts a command in a new Group. Call Kill once in the end, also if the command has exited.
func StartGroup(cmd *exec.Cmd) (*Group, error) {
	g := new(Group)
	g.watch()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		if g.watchdog != nil {
			g.Kill()
		}
		return nil, err
	}
	if g.watchdog == nil {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

// watch starts the watchdog, if the system has a shell.
func (g *Group) watch() {
	shell := exec.Command("/bin/sh", "-c", watchScript, "toolsift-watchdog")
	shell.Dir, shell.Env = "/", []string{"PATH=/usr/bin:/bin"}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	armed, err := shell.StdoutPipe()
	if err != nil {
		return
	}
	defer armed.Close()
	if g.lifeline, err = shell.StdinPipe(); err == nil && shell.Start() == nil {
		_, _ = armed.Read(make([]byte, 1))
		g.watchdog, g.id = shell, shell.Process.Pid
	}
}

// Terminate asks the group's processes to end.
func (g *Group) Terminate() {
	_ = syscall.Kill(-g.id, syscall.SIGTERM)
	_ = syscall.Kill(-g.id, syscall.SIGCONT)
}

// Kill ends the group's processes, and frees it.
func (g *Group) Kill() {
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	if g.watchdog != nil {
		_ = g.watchdog.Wait()
	}
}
