package main

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Result is one scenario's simulated figures. Latency runs from a buyer's click
// to their final answer, with the token and any retries. Usage and Scale cover the whole run.
type Result struct {
	Scenario string `json:"scenario"`
	System   string `json:"system"`
	// Seed is that of the run with the worst p99, whose figures these are. P99BySeed has every run's.
	Seed      int       `json:"seed"`
	P99BySeed []float64 `json:"p99_ms_by_seed"`
	Warm      bool      `json:"warm"`
	Sustained bool      `json:"sustained"`
	Stock     int64     `json:"stock"`

	OfferedPerSecond int64 `json:"offered_per_second"`
	// OrdersPerSecond counts the orders of those who clicked in the window.
	// ConfirmedPerSecond counts the orders answered in it, and is lower if a backlog grows.
	OrdersPerSecond    float64   `json:"orders_per_second"`
	ConfirmedPerSecond float64   `json:"confirmed_per_second"`
	P50                float64   `json:"p50_ms"`
	P99                float64   `json:"p99_ms"`
	P999               float64   `json:"p999_ms"`
	P99BySecond        []float64 `json:"p99_ms_by_second"`
	// Of the buyers who clicked in the window: all, those who had to send again, and those who gave up.
	Buyers     int `json:"buyers"`
	Retried    int `json:"buyers_who_retried"`
	Unanswered int `json:"buyers_without_answer"`

	// LookP99 is over the looks that were answered.
	LookP99     float64 `json:"look_p99_ms,omitzero"`
	FailedLooks int     `json:"failed_looks"`

	Sold   int64               `json:"units_sold"`
	Queue  *QueueResult        `json:"queue,omitzero"`
	Routes map[string]*Traffic `json:"routes"`
	// Counts are of a rush or a queue, which are whole sales.
	Counts   map[string]Count `json:"counts,omitzero"`
	DynamoDB Usage            `json:"dynamodb"`
	// Lambda is the orders function's.
	Lambda       Scale    `json:"lambda"`
	TokensLambda Scale    `json:"tokens_lambda,omitzero"`
	Capacity     Capacity `json:"capacity"`
}

// worstOfEach returns, of each scenario that has been run, the run with the highest p99. A queue has the worst of each of its own figures.
func worstOfEach(scenarios [][]Result) (results []Result) {
	for _, runs := range scenarios {
		if len(runs) == 0 {
			continue
		}
		worst := slices.MaxFunc(runs, func(a, b Result) int { return cmp.Compare(a.P99, b.P99) })
		for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b Result) int { return a.Seed - b.Seed }) {
			worst.P99BySeed = append(worst.P99BySeed, run.P99)
			if run.Queue != nil {
				worst.Queue = worst.Queue.orWorse(run.Queue)
			}
		}
		results = append(results, worst)
	}
	return results
}

// Capacity is what a run is given: the warm throughput and the concurrency that `oneper plan` prescribes.
type Capacity struct {
	WriteUnits      int64 `json:"warm_write_units"`
	ReadUnits       int64 `json:"warm_read_units"`
	IndexWriteUnits int64 `json:"warm_index_write_units"`
	Instances       int64 `json:"instances"`
	TokensInstances int64 `json:"tokens_instances"`
	LookupRate      int64 `json:"lookup_rate_limit"`
}

// measure fills in what the buyers who clicked in the window saw.
func (r *Result) measure(visits []*visit, w window) {
	bySecond := make([][]time.Duration, w.length/time.Second)
	var orders, confirmed float64
	for _, v := range visits {
		if v.outcome == accepted && w.holds(v.answered) {
			confirmed++
		}
		if !w.holds(v.clicked) {
			continue
		}
		second := v.clicked.Sub(w.start) / time.Second
		bySecond[second] = append(bySecond[second], v.answered.Sub(v.clicked))
		if v.retried {
			r.Retried++
		}
		switch v.outcome {
		case accepted:
			orders++
		case noAnswer:
			r.Unanswered++
		}
	}
	r.OrdersPerSecond, r.ConfirmedPerSecond = orders/w.length.Seconds(), confirmed/w.length.Seconds()
	for _, latencies := range bySecond {
		r.P99BySecond = append(r.P99BySecond, percentile(latencies, 0.99))
	}
	all := slices.Concat(bySecond...)
	r.Buyers, r.P50, r.P99, r.P999 = len(all), percentile(all, 0.5), percentile(all, 0.99), percentile(all, 0.999)
}

func percentile(latencies []time.Duration, share float64) float64 {
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return milliseconds(latencies[int(math.Ceil(share*float64(len(latencies))))-1])
}

// milliseconds rounds to a tenth.
func milliseconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Microsecond).Microseconds()) / 1000
}
