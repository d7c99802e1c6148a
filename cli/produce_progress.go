package cli

import (
	"fmt"
	"io"
	"os"
	"time"
)

// A progress line is redrawn in place on a terminal and repeated now and then in a log.
// Short work shows none.
type progress struct {
	out      io.Writer
	terminal bool
	due      time.Time
	drawn    bool
}

func startProgress(out io.Writer) *progress {
	return &progress{out: out, terminal: isTerminal(out), due: time.Now().Add(time.Second)}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// watch shows how much of r has been read. size is 0 if unknown.
func (p *progress) watch(step string, r io.Reader, size int64) io.Reader {
	var read int64
	return readerFunc(func(buf []byte) (int, error) {
		n, err := r.Read(buf)
		read += int64(n)
		if n > 0 && time.Now().After(p.due) {
			status := fmt.Sprintf("%s: %.1f MB", step, float64(read)/1e6)
			if size > 0 {
				status += fmt.Sprintf(" of %.1f MB, %d%%", float64(size)/1e6, 100*read/size)
			}
			p.show(status)
		}
		return n, err
	})
}

func (p *progress) show(status string) {
	if p.terminal {
		fmt.Fprintf(p.out, "\r%-60s", status)
		p.due, p.drawn = time.Now().Add(250*time.Millisecond), true
	} else {
		fmt.Fprintln(p.out, status)
		p.due = time.Now().Add(5 * time.Second)
	}
}

// say prints a line above the progress line, which does not overwrite it.
func (p *progress) say(line string) {
	p.stop()
	fmt.Fprintln(p.out, line)
}

// stop wipes the progress line.
func (p *progress) stop() {
	if p.drawn {
		fmt.Fprintf(p.out, "\r%60s\r", "")
		p.drawn = false
	}
}
