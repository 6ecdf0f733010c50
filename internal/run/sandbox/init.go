//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// InitCommand is the argument that makes the binary a container's first process.
const InitCommand = "__init"

// Answerer runs Airlock's own probes inside the container.
type Answerer func(question json.RawMessage) (json.RawMessage, error)

// Init serves the supervisor until the lifeline closes.
func Init(address string, answer Answerer) error {
	runtime.GOMAXPROCS(1)
	family, err := newFamily()
	if err != nil {
		return err
	}
	// Steps share this process's uid. This keeps them from tracing it and from taking its files.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid tracing: %w", err)
	}
	// A step's `kill 1` must not end the container.
	signal.Notify(make(chan os.Signal, 1), endingSignals()...)
	reserveThreads()
	lifeline, err := net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: address})
	if err != nil {
		return err
	}
	for {
		call, files, err := receiveCall(lifeline)
		if err != nil {
			return nil //nolint:nilerr // a closed lifeline is the order to end
		}
		go serve(call, files, family, answer)
	}
}

// endingSignals are those on which a Go program exits.
func endingSignals() []os.Signal {
	return []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS,
		unix.SIGFPE, unix.SIGSEGV, unix.SIGPIPE, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGSYS,
	}
}

// reserveThreads leaves idle threads behind: Go aborts if it needs one while a step sits at the process limit.
func reserveThreads() {
	const spare = 3
	var locked sync.WaitGroup
	locked.Add(spare)
	for range spare {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

func serve(call *net.UnixConn, files []*os.File, family *family, answer Answerer) {
	defer call.Close()
	orders := json.NewDecoder(call)
	var asked request
	var result reply
	err := orders.Decode(&asked)
	switch {
	case err != nil:
	case asked.Question != nil:
		result.Answer, err = answer(asked.Question)
	case len(files) != maxFiles-1:
		err = errors.New("the sandbox has too many open files")
	default:
		// The folder was mounted after this process started.
		if err = os.Chdir(asked.Dir); err == nil {
			result.Status, err = runProgram(family, asked.Program, files, orders)
		}
	}
	closeAll(files)
	if err != nil {
		result.Error = err.Error()
	}
	_ = json.NewEncoder(call).Encode(result)
}
