//go:build linux

package sandbox

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// streams are the pipes to one command. No file of the supervisor's own ever enters a container.
type streams struct {
	inside  []*os.File
	input   *os.File
	outputs []*os.File
	copying sync.WaitGroup
}

func openStreams(command Command) (*streams, error) {
	s := &streams{}
	err := errors.Join(s.feed(command.Stdin), s.collect(command.Stdout))
	if command.Stderr != nil {
		err = errors.Join(err, s.collect(command.Stderr))
	} else if err == nil {
		s.inside = append(s.inside, s.inside[1])
	}
	for _, pipe := range s.inside {
		// Only its owner can open a pipe again, as /dev/stdout does.
		err = errors.Join(err, pipe.Chown(ID, ID))
	}
	if err != nil {
		closeAll(s.inside)
		s.drain()
		return nil, err
	}
	return s, nil
}

func (s *streams) feed(from io.Reader) error {
	inside, outside, err := os.Pipe()
	if err != nil {
		return err
	}
	s.inside, s.input = append(s.inside, inside), outside
	go func() {
		defer outside.Close()
		if from != nil {
			_, _ = io.Copy(outside, from)
		}
	}()
	return nil
}

func (s *streams) collect(to io.Writer) error {
	outside, inside, err := os.Pipe()
	if err != nil {
		return err
	}
	s.inside, s.outputs = append(s.inside, inside), append(s.outputs, outside)
	s.copying.Go(func() {
		defer outside.Close()
		if _, err := io.Copy(to, outside); errors.Is(err, os.ErrDeadlineExceeded) {
			_, _ = io.CopyN(to, outside, pending(outside))
		}
	})
	return nil
}

// drain passes on what was written, without waiting for whoever may still hold a pipe.
func (s *streams) drain() {
	_ = s.input.Close()
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Unix(0, 1))
	}
	s.copying.Wait()
}

// pending lifts a pipe's deadline and counts the bytes that wait in it.
func pending(pipe *os.File) int64 {
	raw, err := pipe.SyscallConn()
	if err != nil || pipe.SetReadDeadline(time.Time{}) != nil {
		return 0
	}
	count := 0
	_ = raw.Control(func(fd uintptr) { count, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	return int64(count)
}
