// Simulate runs the real functions in virtual time, on a real
// engine behind a model of DynamoDB and Lambda. See docs/simulation.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// options vary what is least certain in the model.
type options struct {
	transactionTime time.Duration
	// seed decides which keys share a partition. Arrivals and call times are drawn afresh in every run.
	seed int
}

func main() {
	var o options
	flag.DurationVar(&o.transactionTime, "transaction", defaultTransactionTime, "median time of a transaction")
	flag.IntVar(&o.seed, "seed", 1, "the first seed: each spreads the keys over the partitions in another way")
	seeds := flag.Int("seeds", 3, "how many seeds each rush and queue is run on; the worst is reported")
	parallel := flag.Int("parallel", 1, "how many runs at once; each takes a core and up to 9 GB")
	only := flag.String("run", "", "run only the scenarios that match this regular expression")
	dir := flag.String("out", "build", "directory for simulate.json and simulation.svg")
	flag.Parse()
	if name := os.Getenv(scenarioVariable); name != "" {
		runAsChild(name, o)
	}

	chosen, err := choose(*only)
	if flag.NArg() > 0 || *seeds < 1 || *parallel < 1 || o.transactionTime <= 0 {
		err = errors.New("it takes only flags, and -seeds, -parallel and -transaction must be above zero")
	}
	if err == nil {
		err = simulate(chosen, o, *seeds, *parallel, *dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "simulate:", err)
		os.Exit(1)
	}
}

func choose(pattern string) (chosen []scenario, err error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	var names []string
	for _, s := range scenarios() {
		if names = append(names, s.id()); wanted.MatchString(s.id()) {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-run %q matches none of %v", pattern, names)
	}
	return chosen, nil
}

func simulate(chosen []scenario, o options, seeds, parallel int, dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Fprintf(os.Stderr, "Scenarios to run: %d. The largest take minutes.\n", len(chosen))
	runs := make([][]Result, len(chosen))
	var r Report
	var saving sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for seed := o.seed; seed < o.seed+seeds; seed++ {
		for i, s := range chosen {
			if seed > o.seed && s.sustained {
				continue
			}
			group.Go(func() error {
				start := time.Now()
				result, err := s.inChild(ctx, seed)
				if err != nil {
					return err
				}
				saving.Lock()
				defer saving.Unlock()
				fmt.Fprintf(os.Stderr, "%s, seed %d: p99 %.1f ms, orders checked, after %s\n", s.id(), seed, result.P99, time.Since(start).Round(time.Second))
				// Saved after every run, so that an interrupted simulation keeps its figures.
				runs[i] = append(runs[i], result)
				r = newReport(worstOfEach(runs), o)
				return r.save(dir)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return r.print(os.Stdout)
}
