package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Report is simulate.json.
type Report struct {
	Simulated bool `json:"simulated"`
	// OrdersPerSecond and P99 are those of oneper's highest sustained run.
	OrdersPerSecond float64  `json:"orders_per_second,omitzero"`
	P99             float64  `json:"p99_ms,omitzero"`
	TransactionMS   float64  `json:"transaction_ms"`
	Runs            []Result `json:"runs"`
}

func newReport(results []Result, o options) Report {
	r := Report{Simulated: true, TransactionMS: milliseconds(o.transactionTime), Runs: results}
	if runs := r.sustained(oneper); len(runs) > 0 {
		highest := runs[len(runs)-1]
		r.OrdersPerSecond, r.P99 = highest.OrdersPerSecond, highest.P99
	}
	return r
}

// sustained returns the system's sustained runs, in order of load.
func (r Report) sustained(s system) (runs []Result) {
	for _, run := range r.Runs {
		if run.Sustained && run.System == s.name {
			runs = append(runs, run)
		}
	}
	return runs
}

func (r Report) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SIMULATED\torders/s\tconfirmed/s\tp50 ms\tp99 ms\tp99.9 ms\tbuyers\tretried\tno answer\tsold")
	for _, run := range r.Runs {
		fmt.Fprintf(w, "%s/%s\t%.0f\t%.0f\t%.1f\t%.1f\t%.1f\t%d\t%d\t%d\t%d\n",
			run.System, run.Scenario, run.OrdersPerSecond, run.ConfirmedPerSecond, run.P50, run.P99, run.P999, run.Buyers, run.Retried, run.Unanswered, run.Sold)
	}
	for _, run := range r.Runs {
		if q := run.Queue; q != nil {
			fmt.Fprintf(w, "%s: %.2f writes an entry, the first order after %.1f s, %.0f orders a second, %d requests of losers reached the table\n",
				run.Scenario, q.WritesPerEntry, q.FirstOrder, q.OrdersPerSecond, q.LosersReachedTable)
		}
	}
	return w.Flush()
}

func (r Report) save(dir string) error {
	text, err := json.Marshal(r, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "simulate.json"), append(text, '\n'), 0o600),
		os.WriteFile(filepath.Join(dir, "simulation.svg"), r.chart(), 0o600),
	)
}
