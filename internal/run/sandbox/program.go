//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// The statuses that a shell gives for a command that it cannot start.
const (
	CannotRun = 126
	NotFound  = 127
)

// runProgram runs in the container's first process, and follows the supervisor's orders meanwhile.
func runProgram(family *family, program Program, files []*os.File, orders *json.Decoder) (int, error) {
	complaints, resize := files[2], func(Size) {}
	if program.Terminal != nil {
		terminal, err := openTerminal(*program.Terminal, files[0], files[1])
		if err != nil {
			return 0, err
		}
		defer terminal.close()
		files, resize = []*os.File{terminal.tty, terminal.tty, terminal.tty}, terminal.resize
	}
	pid, ended, err := program.start(family, files)
	if err != nil {
		fmt.Fprintf(complaints, "airlock: %v\n", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return NotFound, nil
		}
		return CannotRun, nil
	}
	defer family.dismiss(pid)
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		for size := (Size{}); orders.Decode(&size) == nil; {
			resize(size)
		}
	}()
	select {
	case status := <-ended:
		return status, nil
	case <-hungUp:
		_ = unix.Kill(pid, unix.SIGKILL)
		return <-ended, nil
	}
}

func (p Program) start(family *family, files []*os.File) (int, <-chan int, error) {
	if p.Fixture != nil {
		return p.Fixture.start(family, files[1])
	}
	args := p.commandLine()
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // the supervisor's orders end it
	cmd.Env = append(os.Environ(), p.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = files[0], files[1], files[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: p.Terminal != nil}
	return family.start(func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		pid := cmd.Process.Pid
		return pid, cmd.Process.Release()
	})
}

func (p Program) commandLine() []string {
	if len(p.Args) > 0 {
		return p.Args
	}
	shell := []string{"bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"}
	if _, err := exec.LookPath("bash"); err != nil {
		shell = []string{"sh", "-e", "-c"}
	}
	return append(shell, "--", p.Script)
}

// terminal stands between a program and the pipes to the user's real terminal, which never enters.
type terminal struct {
	master, tty *os.File
	relayed     chan struct{}
}

func openTerminal(size Size, input io.Reader, output io.Writer) (*terminal, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a terminal: %w", err)
	}
	t := &terminal{master: master, tty: tty, relayed: make(chan struct{})}
	t.resize(size)
	go func() { _, _ = io.Copy(master, input) }()
	go func() {
		defer close(t.relayed)
		_, _ = io.Copy(output, master)
	}()
	return t, nil
}

func (t *terminal) resize(size Size) {
	_ = pty.Setsize(t.master, &pty.Winsize{Rows: size.Rows, Cols: size.Columns})
}

func (t *terminal) close() {
	_ = t.tty.Close()
	<-t.relayed
	_ = t.master.Close()
}
