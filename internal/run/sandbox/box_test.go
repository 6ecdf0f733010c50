//go:build linux

package sandbox

import (
	"crypto/rand"
	"errors"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/testkit"
)

func TestListeningEndsEvenIfAForkHoldsTheSocket(t *testing.T) {
	address := &net.UnixAddr{Net: "unixpacket", Name: "@airlock-test-" + rand.Text()}
	listener, err := net.ListenUnix(address.Net, address)
	testkit.Must(t, err)
	inherited, err := listener.File()
	testkit.Must(t, err)
	time.AfterFunc(50*time.Millisecond, func() { _ = inherited.Close() })
	testkit.Must(t, stopListening(listener))
	if _, err := net.DialUnix(address.Net, nil, address); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Fatalf("a call gave %v", err)
	}
}
