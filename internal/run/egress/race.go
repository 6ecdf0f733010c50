//go:build linux

package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

// attemptDelay is the head start that each address has over the next (RFC 8305).
const attemptDelay = 250 * time.Millisecond

// race returns the first connection that succeeds, so that one dead address does not stall a name.
// net.Dialer does the same, but only with addresses that it has looked up itself.
func (d *dialer) race(ctx context.Context, addresses []netip.Addr, port string) (net.Conn, error) {
	target := func(i int) string { return net.JoinHostPort(addresses[i].Unmap().String(), port) }
	if len(addresses) == 1 {
		return d.connect(ctx, "tcp", target(0))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	won, lost := make(chan net.Conn), make(chan error, len(addresses))
	first := errors.New("the name has no address")
	for started, failed := 0, 0; failed < len(addresses); {
		if started < len(addresses) {
			go d.attempt(ctx, target(started), won, lost)
			started++
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-lost:
			if failed++; failed == 1 {
				first = err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(attemptDelay):
		}
	}
	return nil, first
}

func (d *dialer) attempt(ctx context.Context, target string, won chan<- net.Conn, lost chan<- error) {
	conn, err := d.connect(ctx, "tcp", target)
	if err != nil {
		lost <- err
		return
	}
	select {
	case won <- conn:
	case <-ctx.Done():
		_ = conn.Close()
	}
}
