//go:build linux

package sandbox

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Killed is the status of a command that was killed.
const Killed = 128 + int(unix.SIGKILL)

// family is the first process's care for all the others: it starts, reaps and kills them.
type family struct {
	mu       sync.Mutex
	commands map[int]chan int
	running  int
	// oomScore is this process's own oom_score_adj, which children inherit.
	oomScore *os.File
	ownScore []byte
}

func newFamily() (*family, error) {
	score, err := os.OpenFile("/proc/self/oom_score_adj", os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	f := &family{commands: map[int]chan int{}, oomScore: score}
	if f.ownScore, err = io.ReadAll(score); err != nil {
		return nil, err
	}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			f.reap()
		}
	}()
	return f, nil
}

// start forks a command which the kernel will choose before this process when memory runs out.
func (f *family) start(fork func() (int, error)) (int, <-chan int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, _ = f.oomScore.WriteAt([]byte("1000"), 0)
	pid, err := fork()
	_, _ = f.oomScore.WriteAt(f.ownScore, 0)
	if err != nil {
		return 0, nil, err
	}
	f.running++
	f.commands[pid] = make(chan int, 1)
	return pid, f.commands[pid], nil
}

// reap reports whether any child is left.
func (f *family) reap() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil)
		if pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
		if ended, known := f.commands[pid]; known {
			delete(f.commands, pid)
			ended <- exitStatus(status)
		}
	}
}

// dismiss kills what an ended command left behind: everything, unless another command still runs.
func (f *family) dismiss(pid int) {
	f.mu.Lock()
	f.running--
	alone := f.running == 0 && os.Getpid() == 1
	f.mu.Unlock()
	_ = unix.Kill(-pid, unix.SIGKILL)
	for alone && f.reap() {
		_ = unix.Kill(-1, unix.SIGKILL)
		time.Sleep(100 * time.Microsecond)
	}
}

func exitStatus(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
