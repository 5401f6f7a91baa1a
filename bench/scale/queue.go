package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"oneper/internal/local"
	"oneper/internal/service/activity"
	"oneper/internal/service/queue"
	"oneper/internal/service/table"
)

const (
	// A queue is served for servedFor, and then paused. The pages close with it, but for those of winners who have yet to hear.
	servedFor = 15 * time.Second
	// After cancelFrom of that, so many winners cancel, one by one.
	cancelFrom    = 7 * time.Second
	cancellations = 10
	cancelGap     = 370 * time.Millisecond
	// lastTurn is time for the worker's turn that the pause found under way.
	lastTurn = 3 * time.Second

	// giveUp ends a run in which a winner's page never gets its order.
	giveUp = 5 * time.Minute

	// slowestPolls is the browser client's longest pause, in polls.
	slowestPolls = 8
)

// QueueResult is how a queue was served. Times are in seconds.
type QueueResult struct {
	WritesPerEntry float64 `json:"writes_per_entry"`
	// FirstOrder counts from the opening. Resale is the longest time from a cancellation to the order for its unit.
	FirstOrder float64 `json:"first_order_s"`
	Resale     float64 `json:"resale_s,omitzero"`
	// OrdersPerSecond is the worker's rate, from its first order to the last before any cancellation.
	OrdersPerSecond float64 `json:"orders_per_second"`
	// HandOver is the time from an order to its being on the winner's page.
	HandOverP50 float64 `json:"hand_over_p50_s"`
	HandOverP99 float64 `json:"hand_over_p99_s"`
	// LosersReachedTable counts what those who got no order sent after entering, as far as it made a call to the table.
	// That includes a look at the activity during which an instance refreshed its cache.
	LosersReachedTable int `json:"losers_requests_that_reached_the_table"`
	// LosersLookups counts their requests for their entries and orders, throttled or not.
	LosersLookups int `json:"losers_lookups"`
}

// orWorse returns the worse of each figure.
func (q *QueueResult) orWorse(other *QueueResult) *QueueResult {
	return &QueueResult{
		WritesPerEntry: max(q.WritesPerEntry, other.WritesPerEntry), OrdersPerSecond: min(q.OrdersPerSecond, other.OrdersPerSecond),
		FirstOrder: max(q.FirstOrder, other.FirstOrder), Resale: max(q.Resale, other.Resale),
		HandOverP50: max(q.HandOverP50, other.HandOverP50), HandOverP99: max(q.HandOverP99, other.HandOverP99),
		LosersReachedTable: max(q.LosersReachedTable, other.LosersReachedTable), LosersLookups: max(q.LosersLookups, other.LosersLookups),
	}
}

func (c *audience) serves() time.Time { return c.opens.Add(activity.QueueMargin) }

// pollLater follows the queue as the browser client does: the further off a buyer's turn is, the less often it looks.
func (c *audience) pollLater(ctx context.Context, v *visit, seen fields) {
	slowdown := min(max(time.Until(c.serves()).Seconds()/pollInterval.Seconds()/2, 1), slowestPolls)
	if seen.Queue.Seed != "" {
		slowest := float64(slowestPolls)
		if seen.Remaining > 0 {
			slowest = 2
		}
		distance := shareOfDraw(queue.EarlyPlace(seen.Queue.Seed, v.buyer)) - shareOfDraw(seen.Queue.Reached)
		slowdown = 1 + (slowest-1)*max(distance, 0)
	}
	if v.outcome == accepted {
		c.at(time.Now().Add(jittered(time.Duration(slowdown*float64(pollInterval)))), func() { c.poll(ctx, v) })
	}
}

func (c *audience) poll(ctx context.Context, v *visit) {
	overtime := time.Since(c.serves().Add(servedFor + lastTurn))
	if overtime > giveUp || overtime > 0 && (v.shown != "" || !c.hasOrder(v.buyer)) {
		return
	}
	seen := c.look(ctx, v).fields()
	c.lookUp(ctx, v, seen.Queue.Seed != "" && queue.EarlyPlace(seen.Queue.Seed, v.buyer) <= seen.Queue.Reached)
	c.pollLater(ctx, v, seen)
}

// shareOfDraw returns how far through the draw a place is, from 0 to 1.
func shareOfDraw(place string) float64 {
	if place == "" {
		return 0
	}
	n, _ := strconv.ParseUint(place, 16, 64) // a late place is too large, and gives the largest number
	return float64(n) / (1 << 64)
}

// runWorker starts the worker every minute, as its schedule does, until ctx ends.
func runWorker(ctx context.Context, worker lambda.Handler) {
	var runs sync.WaitGroup
	defer runs.Wait()
	for ctx.Err() == nil {
		runs.Go(func() { _ = local.Fire(ctx, worker, new(struct{})) }) // a run that fails shows in the figures
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
	}
}

// cancelSome has a few of the first winners cancel if the stock is gone, and returns when each sent that.
func (c *audience) cancelSome(ctx context.Context, db *dynamoDB) (sent []time.Time) {
	time.Sleep(time.Until(c.serves().Add(cancelFrom)))
	placed := db.placedOrders()
	if int64(len(placed)) < c.sale.Stock {
		return nil
	}
	for _, o := range placed[:min(cancellations, len(placed))] {
		at := time.Now()
		if a, _ := c.send(ctx, caller{buyer: o.buyer}, request{route: cancelRoute, orderSN: o.sn}); a.ok() {
			sent = append(sent, at)
		}
		time.Sleep(cancelGap)
	}
	return sent
}

// pause stops the queue, and returns its activity.
func pause(ctx context.Context, client *dynamodb.Client) (*activity.Activity, error) {
	activities := activity.NewStore(table.New(client, tableName), time.Now)
	return activities.Edit(ctx, activityID, func(stored *activity.Activity) (*activity.Activity, []table.Write, error) {
		next := *stored
		next.Paused = true
		return &next, nil, nil
	})
}

// measureQueue returns the figures, or an error unless every unit that went back was ordered again, and every winner's page got its order.
func (c *audience) measureQueue(placed []placedOrder, cancelled []time.Time) (*QueueResult, error) {
	first := placed[:min(int64(len(placed)), c.sale.Stock)]
	resold := placed[len(first):]
	if len(first) < 2 || len(resold) != len(cancelled) {
		return nil, fmt.Errorf("the queue placed %d orders, and %d more for %d cancellations", len(first), len(resold), len(cancelled))
	}
	r := &QueueResult{
		WritesPerEntry:  float64(c.traffic[enterRoute].Writes) / float64(len(c.visits)),
		FirstOrder:      first[0].at.Sub(c.opens).Seconds(),
		OrdersPerSecond: float64(len(first)-1) / first[len(first)-1].at.Sub(first[0].at).Seconds(),
	}
	for i, at := range cancelled {
		r.Resale = max(r.Resale, resold[i].at.Sub(at).Seconds())
	}
	placedAt := map[string]time.Time{}
	for _, o := range placed {
		placedAt[o.buyer] = o.at
	}
	var handOvers []time.Duration
	for _, v := range c.visits {
		switch at, won := placedAt[v.buyer]; {
		case !won:
			r.LosersReachedTable += v.reachedTable
			r.LosersLookups += v.laterLookups
		case v.shown == "":
			return nil, fmt.Errorf("%s won, and their page never got the order", v.buyer)
		default:
			handOvers = append(handOvers, v.shownAt.Sub(at))
		}
	}
	r.HandOverP50, r.HandOverP99 = percentile(handOvers, 0.5)/1000, percentile(handOvers, 0.99)/1000
	return r, nil
}

// checkDraw wants every entry accepted, and nobody served while a buyer with an earlier place was not.
// Those whose click ended after the opening may have a late place, and are left out.
func (l ledger) checkDraw(seed string, opens time.Time, visits []*visit) error {
	type ranked struct {
		place string
		*visit
	}
	var draw []ranked
	for _, v := range visits {
		if v.outcome != accepted && v.outcome != noAnswer {
			return fmt.Errorf("%s was refused an entry with %q", v.buyer, v.outcome)
		}
		if v.outcome == accepted && v.answered.Before(opens) {
			draw = append(draw, ranked{queue.EarlyPlace(seed, v.buyer), v})
		}
	}
	slices.SortFunc(draw, func(a, b ranked) int { return strings.Compare(a.place, b.place) })
	passedOver := ""
	for _, v := range draw {
		switch stored := l.orders[v.buyer]; {
		case len(stored) > 1 || v.shown != "" && !slices.Contains(stored, v.shown):
			return fmt.Errorf("%s was given order %q, and the table has %v", v.buyer, v.shown, stored)
		case len(stored) == 0:
			passedOver = cmp.Or(passedOver, v.buyer)
		case passedOver != "":
			return fmt.Errorf("%s was served, and %s, who is ahead, was not", v.buyer, passedOver)
		}
	}
	return nil
}
