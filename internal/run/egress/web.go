//go:build linux

package egress

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/airlock-action/airlock/internal/netrule"
)

// serveRequests opens a connection and hands each request to the action's handler, until it ends.
func (n *Network) serveRequests(r *regime, client net.Conn, at endpoint, how action) {
	if how.secure {
		client = tls.Server(client, &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return n.authority.certificate(at.name) },
		})
	}
	only := &onlyConnection{conn: client, ended: make(chan struct{})}
	server := &http.Server{
		Handler: http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
			if name, _ := netrule.Normalize(hostOf(request.Host)); name != at.name {
				r.decisions.deny(at, "HTTP asked for another host: "+printable(hostOf(request.Host)), "")
				http.Error(answer, "Airlock: this address serves only "+at.name, http.StatusMisdirectedRequest)
				return
			}
			// The request's own context would end when a client closes its sending half and goes on listening.
			how.handler.ServeHTTP(answer, request.WithContext(r.ctx))
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(only.ended)
			}
		},
		MaxHeaderBytes:    maxOpeningBytes,
		ReadHeaderTimeout: 10 * time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	_ = server.Serve(only)
}

// onlyConnection is a listener that yields one connection, and ends with it.
type onlyConnection struct {
	conn  net.Conn
	once  sync.Once
	ended chan struct{}
}

func (l *onlyConnection) Accept() (conn net.Conn, err error) {
	if l.once.Do(func() { conn = l.conn }); conn != nil {
		return conn, nil
	}
	<-l.ended
	return nil, net.ErrClosed
}

func (l *onlyConnection) Close() error   { return nil }
func (l *onlyConnection) Addr() net.Addr { return l.conn.LocalAddr() }
