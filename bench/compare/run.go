package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"oneper/bench/crowd"
	"oneper/internal/service/problem"
	"oneper/internal/service/retry"
	"oneper/internal/testkit/rie"
)

// resends is how often a buyer sends a token whose outcome is not known yet. Powertools can answer
// unavailable to a double click, if the first click removes its record just as the second looks for it.
const resends = 10

// measurement is the outcome of one timed run.
type measurement struct {
	// BuyersPerSecond counts the settler's time too.
	BuyersPerSecond float64 `json:"buyers_per_second"`
	P50MS           float64 `json:"p50_ms"`
	P99MS           float64 `json:"p99_ms"`
	// CPU is microseconds for each buyer.
	CPU cpu `json:"cpu_us_per_buyer"`
}

// run sells a new activity to new buyers, and fails unless the table and the answers are right.
func (b *bench) run(ctx context.Context, s *stack, w workload, buyers int, counted bool) (m measurement, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s, %s: %w", s.name, w.name, err)
		}
	}()
	sale, err := b.newSale(ctx, s.contender, w, buyers)
	if err != nil {
		return m, err
	}
	clicks, err := b.clicks(ctx, sale, buyers, w.doubleClicks)
	if err != nil {
		return m, err
	}
	var earlier []click
	if w.replay {
		earlier = slices.Clone(clicks)
		if _, err := s.serve(ctx, earlier); err != nil {
			return m, err
		}
	}

	runtime.GC()
	if counted {
		defer b.front.count()()
	}
	used, err := s.serve(ctx, clicks)
	if err != nil {
		return m, err
	}
	latencies := make([]float64, len(clicks))
	for i, c := range clicks {
		latencies[i] = milliseconds(c.took)
	}
	m = measurement{
		BuyersPerSecond: float64(buyers) / used.wall.Seconds(),
		P50MS:           quantile(latencies, 0.5), P99MS: quantile(latencies, 0.99), CPU: used.cpu.per(buyers),
	}
	return m, b.check(ctx, s.contender, sale, append(earlier, clicks...))
}

func (b *bench) coldStart(ctx context.Context, c *contender) (time.Duration, error) {
	sale, err := b.newSale(ctx, c, fresh, b.Buyers)
	if err != nil {
		return 0, err
	}
	clicks, err := b.clicks(ctx, sale, 1, 0)
	if err != nil {
		return 0, err
	}
	instance, err := rie.Start(ctx, c.environment(b.endpoint), io.Discard, c.command...)
	if err != nil {
		return 0, err
	}
	defer instance.Close()
	if err = clicks[0].send(ctx, instance); err == nil {
		err = b.check(ctx, c, sale, clicks)
	}
	if err != nil {
		return 0, fmt.Errorf("%s, cold start: %w", c.name, err)
	}
	return clicks[0].took, nil
}

func (c *click) send(ctx context.Context, instance *rie.Instance) (err error) {
	start := time.Now()
	for range retry.Attempts(ctx, resends) {
		c.Answer, err = crowd.Send(ctx, instance, c.event)
		if c.Code != problem.InProgress && c.Code != problem.Unavailable {
			break
		}
	}
	c.took = time.Since(start)
	return err
}
