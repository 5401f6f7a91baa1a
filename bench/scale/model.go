package main

import (
	"math"
	"math/rand/v2"
	"time"

	"oneper/internal/service/chance"
)

// The model of AWS, which docs/simulation.md states in full. Times are medians.
const (
	writeTime = 5 * time.Millisecond
	readTime  = 3 * time.Millisecond
	// defaultTransactionTime is four plain writes.
	defaultTransactionTime = 4 * writeTime
	// sigma puts the 99th percentile of every time at 3.2 times its median.
	sigma = 0.5

	partitionWriteUnits = 1000
	partitionReadUnits  = 3000
	// partitionBurst is how much unused capacity a partition saves up. It is
	// small so that a short run cannot hide an overload in it.
	partitionBurst = 100 * time.Millisecond

	// invocationTime is Lambda's overhead and the handler's own computing.
	invocationTime = 2 * time.Millisecond
	coldStartTime  = 250 * time.Millisecond
	// A function gains at most scalingStep instances in each scalingPeriod.
	scalingStep   = 1000
	scalingPeriod = 10 * time.Second
	// requestsPerConcurrency caps the requests a second, however short they are.
	requestsPerConcurrency = 10

	streamPollInterval = 250 * time.Millisecond
	putEventsTime      = 15 * time.Millisecond
)

// random has the same source as the service, so that a test can seed both at once.
var random = rand.New(chance.Source{})

// logNormal draws a time with the given median.
func logNormal(median time.Duration) time.Duration {
	return time.Duration(float64(median) * math.Exp(sigma*random.NormFloat64()))
}

// bucket is a rate limit that starts full. Its owner guards it.
type bucket struct {
	perSecond, depth float64
	used             float64
	at               time.Time
}

func newBucket(perSecond float64, burst time.Duration) bucket {
	return bucket{perSecond: perSecond, depth: perSecond * burst.Seconds(), at: time.Now()}
}

func (b *bucket) has(units float64) bool {
	now := time.Now()
	b.used, b.at = max(b.used-b.perSecond*now.Sub(b.at).Seconds(), 0), now
	return b.used+units <= b.depth
}

func (b *bucket) take(units float64) bool {
	ok := b.has(units)
	if ok {
		b.used += units
	}
	return ok
}
