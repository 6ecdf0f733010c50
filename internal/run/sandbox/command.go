//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"
)

// killGrace is how long the first process has to kill a command, before the whole container is killed.
const killGrace = time.Second

// ErrEnded means that the container ended under a call, as when its first process is killed.
var ErrEnded = errors.New("the sandbox ended while a command ran")

// Program says what to start: a script, a command line or a fixture.
type Program struct {
	// Script runs under `bash -eo pipefail`, or `sh -e` where there is no bash.
	Script  string   `json:"script,omitempty"`
	Args    Words    `json:"args,omitempty"`
	Fixture *Fixture `json:"fixture,omitempty"`
	// Env is added to the container's environment.
	Env []string `json:"env,omitempty"`
	// Terminal gives the program a terminal of this size, made inside the container.
	Terminal *Size `json:"terminal,omitempty"`
}

// Words cross as bytes, since JSON would replace what is not UTF-8 in a file's name.
type Words []string

// MarshalText joins the words with the one byte that none can hold.
func (w Words) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(strings.Join(w, "\x00"))), nil
}

// UnmarshalText undoes MarshalText.
func (w *Words) UnmarshalText(text []byte) error {
	joined, err := base64.StdEncoding.AppendDecode(nil, text)
	*w = strings.Split(string(joined), "\x00")
	return err
}

// Size is a terminal's size.
type Size struct{ Rows, Columns uint16 }

// Command is a program with its input and output.
type Command struct {
	Program
	// Stdin may be nil. A nil Stderr shares Stdout, in the order written.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Resize         <-chan Size
}

// Run returns the command's exit status, or 128 plus the signal that ended it.
// Whatever the command left running is killed. If ctx ends, so does the command.
func (b *Box) Run(ctx context.Context, command Command) (int, error) {
	streams, err := openStreams(command)
	if err != nil {
		return 0, err
	}
	defer streams.drain()
	answer, err := b.call(ctx, request{Program: command.Program, Dir: b.dir}, streams.inside, command.Resize)
	return answer.Status, err
}

// Ask puts a question to the function that was given to Init.
func (b *Box) Ask(ctx context.Context, question json.RawMessage) (json.RawMessage, error) {
	answer, err := b.call(ctx, request{Question: question}, nil, nil)
	return answer.Answer, err
}

func (b *Box) call(ctx context.Context, asked request, files []*os.File, resize <-chan Size) (reply, error) {
	call, err := sendCall(b.lifeline, files)
	closeAll(files)
	if err != nil {
		return reply{}, ErrEnded
	}
	defer call.Close()
	// The request goes out whole before a hang-up can follow it. Only a stalled container keeps it waiting.
	defer context.AfterFunc(ctx, func() { _ = call.SetWriteDeadline(time.Now().Add(killGrace)) })()
	if json.NewEncoder(call).Encode(asked) != nil {
		return reply{}, cmp.Or(context.Cause(ctx), ErrEnded)
	}
	replies := make(chan reply, 1)
	go func() {
		defer close(replies)
		var answer reply
		if json.NewDecoder(call).Decode(&answer) == nil {
			replies <- answer
		}
	}()
	for {
		select {
		case size := <-resize:
			_ = json.NewEncoder(call).Encode(size)
		case answer, answered := <-replies:
			if !answered {
				return answer, ErrEnded
			}
			if answer.Error != "" {
				return answer, errors.New(answer.Error)
			}
			return answer, nil
		case <-ctx.Done():
			_ = call.CloseWrite()
			return b.awaitKill(replies), context.Cause(ctx)
		}
	}
}

func (b *Box) awaitKill(replies <-chan reply) reply {
	select {
	case answer := <-replies:
		return answer
	case <-time.After(killGrace):
		_ = b.Stop()
		return reply{Status: Killed}
	}
}
