package main

import (
	"context"
	"time"

	"oneper/internal/service/token"

	"oneper/bench/crowd"
	"oneper/internal/service/activity"
	"oneper/internal/service/order"
	"oneper/internal/service/table"
)

const oversubscription = 10

// job is what a buyer's request asks for.
type job int

const (
	ordering job = iota
	checkingOut
	entering
)

// stores returns the kind of item that the job leaves for each buyer.
func (j job) stores() table.Kind {
	if j == entering {
		return "entry"
	}
	return order.Kind
}

// request returns the job's route, and its token but for the buyer. A checkout's reference is the sale's id.
func (s sale) request() (route string, t token.Token) {
	switch s.job {
	case checkingOut:
		return "POST /orders", token.Token{Reference: s.id, PayWithinSeconds: activity.DefaultPayWithinSeconds, ByBackend: true}
	case entering:
		return "POST /entries", token.Token{ActivityID: s.id, TermsVersion: 1, IssuedAt: time.Now().UnixMicro()}
	}
	return "POST /orders", token.Token{ActivityID: s.id, TermsVersion: 1}
}

// workload is what a run's buyers do.
type workload struct {
	name  string
	job   job
	stock func(buyers int) int
	// replay has every buyer order once before the clock starts.
	replay bool
	// doubleClicks is how many buyers in ten send their token twice at once.
	doubleClicks int
}

func plenty(buyers int) int { return 100 * buyers }

var (
	fresh     = workload{name: "fresh", stock: plenty}
	replays   = workload{name: "replays", stock: plenty, replay: true}
	rush      = workload{name: "rush", stock: func(buyers int) int { return max(buyers/oversubscription, 1) }, doubleClicks: 3}
	checkouts = workload{name: "checkouts", job: checkingOut, stock: plenty}
	entries   = workload{name: "entries", job: entering, stock: plenty}

	workloads = []workload{fresh, replays, rush, checkouts, entries}
)

// click is one request of a buyer, and then its final answer.
type click struct {
	buyer string
	event []byte
	crowd.Answer
	took time.Duration
}

// clicks returns the requests of so many new buyers.
func (b *bench) clicks(ctx context.Context, s sale, buyers, doubleClicks int) (clicks []click, err error) {
	route, t := s.request()
	for i := range buyers {
		var c click
		if c.buyer, c.event, err = b.buyers.Next(ctx, route, t); err != nil {
			return nil, err
		}
		clicks = append(clicks, c)
		if i%10 < doubleClicks {
			clicks = append(clicks, c)
		}
	}
	return clicks, nil
}
