// Package process runs a command so that everything it starts ends with it, and with us.
package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/toolsift/toolsift/router/internal/child"
)

// The time that a command has to leave after its stdin closes, and again after it is told to.
const grace = time.Second

// Command says what to run.
type Command struct {
	Name string
	Args []string
	Dir  string
	Env  []string
	// Stderr must not block.
	Stderr io.Writer
}

// Process is a running command, with all its descendants.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.Reader

	cmd     *exec.Cmd
	group   *child.Group
	outputs []*os.File
	exited  chan struct{}
	// quiet is closed when no process holds stderr any more.
	quiet chan struct{}
	stop  sync.Once
}

// Start runs the command, found by the PATH of its own environment.
func Start(c Command) (*Process, error) {
	if c.Dir != "" {
		if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf(`the folder %q does not exist; create it or change "cwd"`, c.Dir)
		}
	}
	path, err := find(c)
	if err != nil {
		return nil, err
	}
	// With pipes of our own, Wait returns at the command's exit, whoever else holds them.
	inR, inW, err1 := os.Pipe()
	outR, outW, err2 := os.Pipe()
	errR, errW, err3 := os.Pipe()
	defer closeAll(inR, outW, errW)
	p := &Process{
		Stdin: inW, Stdout: outR, outputs: []*os.File{outR, errR},
		cmd:    exec.Command(path, c.Args...),
		exited: make(chan struct{}), quiet: make(chan struct{}),
	}
	p.cmd.Dir, p.cmd.Env = c.Dir, c.Env
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = inR, outW, errW
	if err = errors.Join(err1, err2, err3); err == nil {
		p.group, err = child.StartGroup(p.cmd)
	}
	if err != nil {
		closeAll(inW, outR, errR)
		return nil, fmt.Errorf("command %q cannot be started: %w", c.Name, err)
	}
	go func() {
		defer close(p.quiet)
		_, _ = io.Copy(c.Stderr, errR)
	}()
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	return p, nil
}

// Exited is closed when the command itself has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stop ends the command and its descendants, politely first, and returns how the
// command ended. What they wrote can still be read, until Release.
func (p *Process) Stop() string {
	p.stop.Do(func() {
		p.Stdin.Close()
		within(grace, p.exited)
		p.group.Terminate()
		within(grace, p.exited, p.quiet)
		_ = p.cmd.Process.Kill()
		<-p.exited
		p.group.Kill()
		within(grace, p.quiet)
	})
	return p.cmd.ProcessState.String()
}

// Release closes our ends of the output pipes, which a process that left the group may hold open.
func (p *Process) Release() {
	closeAll(p.outputs...)
	<-p.quiet
}

func within(limit time.Duration, events ...<-chan struct{}) {
	timeout := time.After(limit)
	for _, event := range events {
		select {
		case <-event:
		case <-timeout:
			return
		}
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
