//go:build linux

package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

const maxProxyAnswerBytes = 16 << 10

// Proxy holds the caller's HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
type Proxy struct {
	HTTP   string `json:"http,omitempty"`
	HTTPS  string `json:"https,omitempty"`
	Except string `json:"except,omitempty"`
}

func callerProxy() Proxy {
	found := httpproxy.FromEnvironment()
	return Proxy{HTTP: found.HTTPProxy, HTTPS: found.HTTPSProxy, Except: found.NoProxy}
}

func (p Proxy) chooser() func(*url.URL) (*url.URL, error) {
	return (&httpproxy.Config{HTTPProxy: p.HTTP, HTTPSProxy: p.HTTPS, NoProxy: p.Except}).ProxyFunc()
}

// passwords returns each proxy's password, plain and as it is sent.
func (p Proxy) passwords() (found []string) {
	choose := Proxy{HTTP: p.HTTP, HTTPS: p.HTTPS}.chooser()
	for _, scheme := range []string{"http", "https"} {
		if proxy, _ := choose(&url.URL{Scheme: scheme, Host: "any.invalid"}); proxy != nil && proxy.User != nil {
			password, _ := proxy.User.Password()
			found = append(found, password, basic(proxy.User))
		}
	}
	return found
}

func basic(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

func (d *dialer) proxyFor(target, port string) (*url.URL, error) {
	if port == "80" {
		return d.proxy(&url.URL{Scheme: "http", Host: target})
	}
	return d.proxy(&url.URL{Scheme: "https", Host: target})
}

// through asks the proxy for a tunnel to a target that the allowlist has already permitted.
func (d *dialer) through(ctx context.Context, proxy *url.URL, target string) (net.Conn, error) {
	port, known := map[string]string{"http": "80", "https": "443"}[proxy.Scheme]
	if !known {
		return nil, fmt.Errorf("the proxy %s is a %s proxy; only http and https proxies work", proxy.Host, proxy.Scheme)
	}
	conn, err := d.connect(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err == nil && proxy.Scheme == "https" {
		conn, err = d.secure(ctx, conn, proxy.Hostname())
	}
	if err != nil {
		return nil, fmt.Errorf("reach the proxy %s: %w", proxy.Host, err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := requestTunnel(conn, proxy.User, target); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the proxy %s gave no tunnel to %s: %w", proxy.Host, target, err)
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if user != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+basic(user))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// One byte at a time, because what follows the head belongs to the tunnel.
	var head bytes.Buffer
	for !bytes.HasSuffix(head.Bytes(), []byte("\r\n\r\n")) {
		if head.Len() > maxProxyAnswerBytes {
			return errors.New("its answer is too long")
		}
		if _, err := io.CopyN(&head, conn, 1); err != nil {
			return err
		}
	}
	response, err := http.ReadResponse(bufio.NewReader(&head), request)
	if err != nil {
		return errors.New("its answer is not HTTP")
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
