package report

import (
	"io"
	"os"

	"golang.org/x/term"
)

// screen is what an output can do. Its zero value is a plain log.
type screen struct {
	colour bool
	// width and height are 0 where the output is not a terminal.
	width, height int
}

func screenOf(w io.Writer) screen {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return screen{}
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24
	}
	return screen{colour: os.Getenv("NO_COLOR") == "", width: width, height: height}
}

// paint colours text that is already inert.
func (s screen) paint(t tone, text string) string {
	code := ""
	switch t {
	case good:
		code = "32"
	case warn:
		code = "33"
	case bad:
		code = "31"
	case faint:
		code = "2"
	case strong:
		code = "1"
	case plain:
	}
	return s.styled(code, text)
}

func (s screen) styled(code, text string) string {
	if !s.colour || code == "" || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
