//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// Each call is one packet on the lifeline, which carries a socket for that
// call alone and then the command's three standard files. On that socket the
// supervisor sends a request and any new terminal sizes, and the first process
// sends one reply. A socket that closes early means: kill the command.
const maxFiles = 4

type request struct {
	Question json.RawMessage `json:"question,omitempty"`
	Dir      string          `json:"dir,omitempty"`
	Program  Program         `json:"program"`
}

type reply struct {
	Answer json.RawMessage `json:"answer,omitempty"`
	Status int             `json:"status"`
	Error  string          `json:"error,omitempty"`
}

func sendCall(lifeline *net.UnixConn, files []*os.File) (*net.UnixConn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	call, err := callSocket(pair[0])
	if err != nil {
		return nil, err
	}
	fds := []int{pair[1]}
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	if _, _, err := lifeline.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil); err != nil {
		return nil, errors.Join(err, call.Close())
	}
	return call, nil
}

func receiveCall(lifeline *net.UnixConn) (*net.UnixConn, []*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	_, size, _, _, err := lifeline.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, nil, errors.Join(err, net.ErrClosed)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, nil, err
	}
	var files []*os.File
	for _, fd := range fds[1:] {
		files = append(files, os.NewFile(uintptr(fd), "standard file"))
	}
	call, err := callSocket(fds[0])
	return call, files, err
}

func callSocket(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "call")
	defer file.Close()
	conn, err := net.FileConn(file)
	socket, _ := conn.(*net.UnixConn)
	return socket, err
}

func peerPID(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	return int(peer.Pid), nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
