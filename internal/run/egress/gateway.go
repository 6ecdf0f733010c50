//go:build linux

package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/airlock-action/airlock/internal/netrule"
)

// MaxConnections is how many connections one sandbox may hold open. Further ones are reset.
const MaxConnections = 2048

func (n *Network) serveConnections() {
	for {
		client, err := n.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, until some connection ends
			continue
		}
		r := n.regime.Load()
		if n.open.Add(1) > MaxConnections {
			n.open.Add(-1)
			r.decisions.deny(endpoint{name: "(any host)"}, fmt.Sprintf("more than %d connections were open at once", MaxConnections), "")
			reset(client)
			continue
		}
		go func() {
			defer n.open.Add(-1)
			defer func() { _ = client.Close() }()
			defer context.AfterFunc(r.ctx, func() { reset(client) })()
			n.carry(r, client)
		}()
	}
}

// carry decides on one connection and sees it through.
func (n *Network) carry(r *regime, client *net.TCPConn) {
	destination, err := intended(client)
	if destination == Resolver() {
		n.serveQueries(r, client)
		return
	}
	at, named := n.book.endpoint(destination)
	if err != nil || !named {
		r.decisions.deny(endpoint{destination.Addr().String(), destination.Port()}, "no allowed name has this address", "")
		reset(client)
		return
	}
	switch how := r.policy.decide(at); {
	case how.handler != nil:
		r.decisions.allow(at, how)
		n.serveRequests(r, client, at, how)
	case how.tunnel || how.service != nil:
		n.tunnel(r, client, at, how)
	default:
		r.decisions.unlisted(at, &r.policy, 1)
		reset(client)
	}
}

// tunnel connects before the client has spoken, since in some protocols the server speaks first.
func (n *Network) tunnel(r *regime, client *net.TCPConn, at endpoint, how action) {
	upstream, err := n.connect(r.ctx, at, how)
	if err != nil {
		r.noteUnreached(at, err)
		reset(client)
		return
	}
	defer func() { _ = upstream.Close() }()
	defer context.AfterFunc(r.ctx, func() { reset(upstream) })()
	r.decisions.allow(at, how)
	finish := func(to net.Conn, err error) {
		if half, can := to.(interface{ CloseWrite() error }); err != nil || !can || half.CloseWrite() != nil {
			reset(client)
			reset(upstream)
		}
	}
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_, err := io.Copy(client, upstream) // between TCP sockets this is splice(2)
		finish(client, err)
	}()
	if how.tunnel {
		err = screen(upstream, client, at.name, how.to != "")
	}
	if wrong, refused := errors.AsType[*nameError](err); refused {
		r.decisions.deny(at, wrong.Error(), "")
	}
	if err == nil {
		_, err = io.Copy(upstream, client)
	}
	if _, refused := errors.AsType[*nameError](err); err == nil || refused {
		finish(upstream, err)
	} else {
		// The upstream may have answered and hung up early; that answer must still arrive.
		_ = upstream.SetReadDeadline(time.Now().Add(time.Second))
	}
	<-answered
}

func (n *Network) connect(ctx context.Context, at endpoint, how action) (net.Conn, error) {
	switch {
	case how.service != nil:
		return how.service(ctx)
	case how.to != "":
		return n.dialer.dial(ctx, how.to, netrule.Private)
	}
	return n.dialer.dial(ctx, at.String(), netrule.Public)
}

func (r *regime) noteUnreached(at endpoint, err error) {
	if refused, is := errors.AsType[*addressError](err); is {
		fix := ""
		if refused.class == netrule.Private {
			fix = r.decisions.fix(fmt.Sprintf("{host: %s, port: %d, to: %q}", at.name, at.port, at))
		}
		r.decisions.deny(at, refused.Error(), fix)
		return
	}
	if r.ctx.Err() == nil {
		r.decisions.unreached(at, err)
	}
}

// reset makes the peer fail at once, where a plain close would look like an empty answer.
func reset(conn net.Conn) {
	if tcp, is := conn.(*net.TCPConn); is {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
