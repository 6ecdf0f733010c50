//go:build linux

package egress

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/airlock-action/airlock/internal/netrule"
)

const (
	maxQueryBytes = 4096
	answerLife    = 3600
)

func (n *Network) serveDatagrams() {
	query := make([]byte, maxQueryBytes)
	for {
		size, client, err := n.datagrams.ReadFromUDPAddrPort(query)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if reply, err := n.answer(n.regime.Load(), query[:size]); err == nil {
			_, _ = n.datagrams.WriteToUDPAddrPort(reply, client)
		}
	}
}

func (n *Network) serveQueries(r *regime, client net.Conn) {
	for {
		var size uint16
		if binary.Read(client, binary.BigEndian, &size) != nil || size > maxQueryBytes {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(client, query); err != nil {
			return
		}
		reply, err := n.answer(r, query)
		if err != nil {
			return
		}
		_, _ = client.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	}
}

// answer replies from the allowlist alone. Nothing is forwarded, so a query carries nothing out.
func (n *Network) answer(r *regime, query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil, errors.New("not a query")
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, Response: true, Authoritative: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
	}}
	question, err := parser.Question()
	if err != nil {
		reply.RCode = dnsmessage.RCodeFormatError
		return reply.Pack()
	}
	reply.Questions = []dnsmessage.Question{question}
	name, err := netrule.Normalize(question.Name.String())
	switch {
	case err != nil || !r.policy.knows(name):
		reply.RCode = dnsmessage.RCodeNameError
		r.noteUnknown(question, name)
	case question.Type == dnsmessage.TypeA:
		address, free := n.book.address(name)
		if !free {
			r.decisions.deny(endpoint{name: name}, "the sandbox has looked up more than 65,000 names", "")
			reply.RCode = dnsmessage.RCodeRefused
			break
		}
		n.fence(r, name, address)
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: answerLife},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}
	return reply.Pack()
}

// noteUnknown counts a lookup once: clients ask for AAAA and HTTPS records beside each A record.
func (r *regime) noteUnknown(question dnsmessage.Question, name string) {
	switch {
	case question.Type == dnsmessage.TypeAAAA, question.Type == dnsmessage.TypeHTTPS, strings.HasSuffix(name, ".arpa"):
	case name != "":
		r.decisions.unlisted(endpoint{name: name}, &r.policy, 1)
	default:
		r.decisions.deny(endpoint{name: printable(question.Name.String())}, "not a host name", "")
	}
}

// printable makes a name that the sandbox chose fit for a record.
func printable(name string) string {
	if normal, err := netrule.Normalize(name); err == nil {
		return normal
	}
	return strconv.QuoteToASCII(name[:min(len(name), 64)])
}
