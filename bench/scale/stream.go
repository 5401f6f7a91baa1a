package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"oneper/internal/local"
	"oneper/internal/local/blueprint"
)

const settleWithin = time.Minute

// trigger is Lambda's event source mapping. The stream has a shard for each
// partition of the table, and each shard has one batch in flight at most.
type trigger struct {
	subscription *blueprint.Stream
	table        partitions
	consumer     lambda.Handler

	shards map[*partition]*shard
	// unsettled counts the records read and not yet done.
	unsettled atomic.Int64
}

type shard struct {
	waiting []events.DynamoDBEventRecord
	// busy hands the shard's batch to the goroutine that delivers it.
	busy  atomic.Bool
	batch []events.DynamoDBEventRecord
}

// deliverStream feeds the triggers until the crowd has left and every record is done.
func deliverStream(ctx context.Context, source *store, triggers []*trigger, crowdLeft *atomic.Bool) error {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	for overtime := time.Duration(0); overtime < settleWithin; {
		time.Sleep(streamPollInterval)
		last := crowdLeft.Load()
		if last {
			overtime += streamPollInterval
		}
		records := source.poll()
		for _, t := range triggers {
			t.take(records)
			t.dispatch(ctx, &deliveries)
		}
		if last && !slices.ContainsFunc(triggers, func(t *trigger) bool { return t.unsettled.Load() > 0 }) {
			return nil
		}
	}
	return fmt.Errorf("stream records are not done %s after the last buyer left", settleWithin)
}

// take queues the records that pass the filters.
func (t *trigger) take(records []events.DynamoDBEventRecord) {
	for _, record := range records {
		if !t.subscription.Passes(record) {
			continue
		}
		p := t.table.of(record.Change.Keys["pk"].String())
		if t.shards[p] == nil {
			t.shards[p] = new(shard)
		}
		t.shards[p].waiting = append(t.shards[p].waiting, record)
		t.unsettled.Add(1)
	}
}

// dispatch starts a batch on each shard that has records and is not busy.
func (t *trigger) dispatch(ctx context.Context, deliveries *sync.WaitGroup) {
	for _, s := range t.shards {
		if s.busy.Load() {
			continue
		}
		n := min(len(s.waiting), t.subscription.BatchSize-len(s.batch))
		if s.batch, s.waiting = append(s.batch, s.waiting[:n]...), s.waiting[n:]; len(s.batch) > 0 {
			s.busy.Store(true)
			deliveries.Go(func() { t.deliver(ctx, s) })
		}
	}
}

// deliver leaves in the batch whatever must be sent again.
func (t *trigger) deliver(ctx context.Context, s *shard) {
	defer s.busy.Store(false)
	done, _ := local.Deliver(ctx, t.consumer, s.batch)
	s.batch = s.batch[done:]
	t.unsettled.Add(int64(-done))
}
