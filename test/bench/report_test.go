//go:build full

package bench

import (
	"fmt"
	"html"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A row has one scenario's samples, one for each round.
type row struct {
	name                          string
	ours, tuned, untuned, ceiling []sample
	settings                      map[string]string // the peer's best
}

// A measure has one figure's values for each round: vecsink's, then the peer's.
type measure struct {
	name   string
	values [2][]float64
}

type report struct {
	rows     []row
	measures []measure
}

var results report

func (r *report) add(name string, side int, value float64) {
	i := slices.IndexFunc(r.measures, func(m measure) bool { return m.name == name })
	if i < 0 {
		i, r.measures = len(r.measures), append(r.measures, measure{name: name})
	}
	r.measures[i].values[side] = append(r.measures[i].values[side], value)
}

func column(samples []sample, of func(sample) float64) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	return values
}

func rate(s sample) float64   { return s.rate }
func cpu(s sample) float64    { return s.cpu }
func memory(s sample) float64 { return s.memory }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// ratios divides round by round, so that a slow minute of the machine weighs on both sides.
func ratios(ours, theirs []float64) []float64 {
	quotients := make([]float64, len(theirs))
	for i := range theirs {
		quotients[i] = ours[i] / theirs[i]
	}
	return quotients
}

func rounded(value float64, digits int) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// spread writes the median with the range of the rounds.
func spread(values []float64, digits int) string {
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s–%s)", rounded(median(values), digits), rounded(slices.Min(values), digits), rounded(slices.Max(values), digits))
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHead(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func (r row) print() {
	own := func(of func(sample) float64) string { return rounded(median(column(r.ours, of)), 3) }
	against := func(theirs []sample, of func(sample) float64) string {
		return spread(ratios(column(r.ours, of), column(theirs, of)), 2)
	}
	var best []string
	for _, key := range []string{"batch.size", "pool.size", "tasks.max", "consumer.override.max.poll.records"} {
		if value, ok := r.settings[key]; ok {
			best = append(best, value)
		}
	}
	printRow(r.name, own(rate), own(cpu), own(memory), against(r.tuned, rate), against(r.untuned, rate),
		against(r.tuned, cpu), against(r.tuned, memory), against(r.ceiling, rate), strings.Join(best, "/"))
}

func (r *report) print() {
	if len(r.rows) > 0 {
		printHead("Work", "Records/s", "CPU µs/record", "Peak MB", "Rate ÷ tuned peer", "Rate ÷ default peer", "CPU ÷ peer", "Memory ÷ peer", "Rate ÷ ceiling", "Peer's best")
	}
	for _, row := range r.rows {
		row.print()
	}
	if len(r.measures) > 0 {
		printHead("Measure", "vecsink", "Peer", "Ratio")
	}
	for _, m := range r.measures {
		printRow(m.name, spread(m.values[0], 3), spread(m.values[1], 3), spread(ratios(m.values[0], m.values[1]), 2))
	}
	if *chart != "" {
		if err := os.WriteFile(*chart, r.svg(), 0o644); err != nil {
			fmt.Println(err)
		}
	}
}

// svg draws each scenario's rate against the tuned peer as a bar, with the rounds' range as a line.
func (r *report) svg() []byte {
	const left, top, plot, step = 190.0, 44, 480.0, 24
	rows := slices.DeleteFunc(slices.Clone(r.rows), func(row row) bool { return row.tuned == nil })
	widest := 1.0
	for _, row := range rows {
		widest = max(widest, slices.Max(ratios(column(row.ours, rate), column(row.tuned, rate))))
	}
	x := func(ratio float64) float64 { return left + ratio/widest*plot }
	bottom := top + step*len(rows)
	b := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="740" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%g" y="24" font-weight="bold">Records a second, as a multiple of tuned Kafka Connect</text>
`, bottom+28, left)
	for i, row := range rows {
		y, values := top+step*i, ratios(column(row.ours, rate), column(row.tuned, rate))
		b = fmt.Appendf(b, `<text x="%g" y="%d" text-anchor="end">%s</text><rect x="%g" y="%d" width="%.0f" height="16" fill="#4a90c2"/>`,
			left-8, y+13, html.EscapeString(row.name), left, y, x(median(values))-left)
		b = fmt.Appendf(b, `<path d="M%.0f %dH%.0f" stroke="#000"/><text x="%.0f" y="%d">%s×</text>`+"\n",
			x(slices.Min(values)), y+8, x(slices.Max(values)), x(slices.Max(values))+6, y+13, rounded(median(values), 2))
	}
	return fmt.Appendf(b, `<path d="M%.0[1]f %[2]dV%[3]d" stroke="#c0392b" stroke-dasharray="4"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle" fill="#c0392b">Kafka Connect</text>
</svg>
`, x(1), top-4, bottom, bottom+16)
}
