//go:build unix

package process

import (
	"io"
	"os/exec"
	"syscall"
)

// A killed relay can signal nobody, and Linux's parent-death signal reaches one
// child alone. So each group is led by a shell that waits for the end of a pipe
// from us and then ends the group. While it lives, the group's ID cannot be reused.
const watchScript = `trap '' TERM HUP INT; echo; read -r _; kill -TERM 0; kill -CONT 0; sleep 1; kill -KILL 0`

type group struct {
	id       int
	watchdog *exec.Cmd
	// lifeline is kept so that the collector does not close it.
	lifeline io.Closer
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	g := new(group)
	g.watch()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		if g.watchdog != nil {
			g.kill()
		}
		return nil, err
	}
	if g.watchdog == nil {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

// watch starts the watchdog, if the system has a shell.
func (g *group) watch() {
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

func (g *group) terminate() {
	_ = syscall.Kill(-g.id, syscall.SIGTERM)
	_ = syscall.Kill(-g.id, syscall.SIGCONT)
}

func (g *group) kill() {
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	if g.watchdog != nil {
		_ = g.watchdog.Wait()
	}
}
