//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

// client is this program's part inside a sandbox: "delay URL" or "hold COUNT".
func client(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "delay":
		return printDelay(args[1])
	case len(args) == 2 && args[0] == "hold":
		count, err := strconv.Atoi(args[1])
		if err != nil {
			return err
		}
		return printHeld(count)
	}
	return errors.New("the client takes `delay URL` or `hold COUNT`")
}

// printDelay prints the median nanoseconds between the sending of an event and its arrival.
func printDelay(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var delays []sample
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		var sent int64
		if _, err := fmt.Sscanf(lines.Text(), "data: %d", &sent); err == nil {
			delays = append(delays, sample{time: time.Since(time.Unix(0, sent))})
		}
	}
	if len(delays) != streamedEvents {
		return fmt.Errorf("%s, with %d of %d events", response.Status, len(delays), streamedEvents)
	}
	fmt.Println(summarise(delays).time.Nanoseconds())
	return nil
}

// printHeld opens connections and keeps them, and prints how many of them were answered.
func printHeld(count int) error {
	host, err := net.ResolveTCPAddr("tcp4", "bench.test:80")
	if err != nil {
		return err
	}
	held := 0
	for range count {
		conn, err := net.DialTCP("tcp4", nil, host)
		if err != nil {
			continue
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
		_, _ = io.WriteString(conn, "GET /ok/ HTTP/1.1\r\nHost: bench.test\r\n\r\n")
		if status, _ := bufio.NewReaderSize(conn, 256).ReadString('\n'); status == "HTTP/1.1 200 OK\r\n" {
			held++
		}
	}
	fmt.Println(held)
	return nil
}
