//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

const megabyte = 1e6

func (l *lab) line(cells ...string) {
	if l.err == nil {
		fmt.Println("| " + strings.Join(cells, " | ") + " |")
	}
}

// ratio prints a time beside another. A limit of 0 means that the line has no target.
func (l *lab) ratio(work string, own sample, peer string, theirs sample, limit float64) {
	ratio := own.time.Seconds() / theirs.time.Seconds()
	target, verdict := "", ""
	if limit > 0 {
		target, verdict = fmt.Sprintf("≤ %.3g×", limit), holds(ratio <= limit)
	}
	l.line(work, duration(own.time), peer+" "+duration(theirs.time), fmt.Sprintf("%.2f×", ratio), target, verdict)
}

func (l *lab) within(work string, took, limit time.Duration) {
	l.line(work, duration(took), "", "", "≤ "+duration(limit), holds(took <= limit))
}

func (l *lab) memory(work string, s sample, megabytes int64) {
	used := s.memory / megabyte
	l.line(work, fmt.Sprintf("%d MB", used), "", "", fmt.Sprintf("< %d MB", megabytes), holds(used < megabytes))
}

func holds(ok bool) string {
	if ok {
		return "yes"
	}
	return "**no**"
}

func duration(d time.Duration) string {
	if d.Round(time.Millisecond) >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}
