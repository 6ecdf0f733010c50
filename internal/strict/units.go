package strict

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/docker/go-units"
)

// Size is a positive count of bytes, written with a unit. As in Docker, 2G,
// 2GB and 2 GiB all count in steps of 1024.
type Size int64

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	number, unit, rest := quantity(string(text))
	bytes, err := units.RAMInBytes(number + unit)
	switch {
	case err == nil && unit == "" && rest == "":
		return fmt.Errorf("%s has no unit; write a size such as %sMiB", Quote(string(text)), number)
	case err != nil || rest != "":
		return fmt.Errorf("want a size such as 512MiB or 1.5GiB, found %s", Quote(string(text)))
	case bytes < 1 || bytes > 1<<60:
		return fmt.Errorf("the size %s is out of range; it must be above zero and at most 1024PiB", Quote(string(text)))
	}
	*s = Size(bytes)
	return nil
}

// String writes the size as a task file would, to four digits.
func (s Size) String() string { return units.BytesSize(float64(s)) }

// Duration is a positive span of time, such as 90s, 1h30m, 14d or 2 weeks.
type Duration time.Duration

const (
	day         = 24 * time.Hour
	maxDuration = 100 * 365 * day
)

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	var total float64
	for rest := string(text); rest != ""; {
		var number, unit string
		number, unit, rest = quantity(rest)
		count, err := strconv.ParseFloat(number, 64)
		switch {
		case err == nil && unit == "M":
			return fmt.Errorf("%s could mean minutes or months; write m for minutes, or d for days", Quote(string(text)))
		case err != nil || timeUnit(unit) == 0:
			return fmt.Errorf("want a time with its unit, such as 90s, 30m, 2h or 14d, found %s", Quote(string(text)))
		}
		total += count * float64(timeUnit(unit))
	}
	if total < 1 || total > float64(maxDuration) {
		return fmt.Errorf("the time %s is out of range; it must be above zero and under 100 years", Quote(string(text)))
	}
	*d = Duration(total)
	return nil
}

// String writes the duration as a task file would.
func (d Duration) String() string {
	span := time.Duration(d)
	if span >= day && span%day == 0 {
		return fmt.Sprintf("%dd", span/day)
	}
	text := span.String()
	if span >= time.Minute && span%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if span%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func timeUnit(name string) time.Duration {
	switch strings.ToLower(name) {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

// quantity cuts a number and its unit off the front of text.
func quantity(text string) (number, unit, rest string) {
	take := func(wanted func(rune) bool) string {
		text = strings.TrimSpace(text)
		after := strings.TrimLeftFunc(text, wanted)
		taken := text[:len(text)-len(after)]
		text = after
		return taken
	}
	number = take(func(r rune) bool { return r == '.' || '0' <= r && r <= '9' })
	unit = take(unicode.IsLetter)
	return number, unit, strings.TrimSpace(text)
}
