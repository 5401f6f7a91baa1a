package main

import (
	"context"
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"oneper/internal/cli/capacity"
	"oneper/internal/service/activity"
	"oneper/internal/service/queue"
	"oneper/internal/service/stock"
	"oneper/internal/service/table"
)

// withAbandonedTicket starts the sale a unit short, until the settler gives it back.
func withAbandonedTicket(s system) system {
	open := s.open
	s.open = func(ctx context.Context, client *dynamodb.Client, s scenario, opens time.Time) error {
		if err := open(ctx, client, s, opens); err != nil {
			return err
		}
		t := table.New(client, tableName)
		a, err := activity.NewStore(t, time.Now).Get(ctx, activityID)
		if err != nil {
			return err
		}
		units := stock.NewStore(t, time.Now)
		plan, err := units.Plan(ctx, a, []activity.Line{{Pool: a.Pools()[0], Quantity: 1}})
		if err != nil {
			return err
		}
		_, err = units.Draw(ctx, a, plan, strings.Repeat("A", 32), "crashed")
		return err
	}
	return s
}

// play runs a scenario, and drops its table afterwards.
func play(t *testing.T, s scenario) (r Result) {
	t.Helper()
	handler := embedded()
	simulated(t, func(t *testing.T) {
		var err error
		if r, err = s.run(t.Context(), handler, options{transactionTime: defaultTransactionTime}); err != nil {
			t.Errorf("%s: %v", s.id(), err)
		}
	})
	if _, err := newClient(inProcess{handler}).DeleteTable(t.Context(), &dynamodb.DeleteTableInput{TableName: aws.String(tableName)}); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestASmallRushSellsEveryUnit(t *testing.T) {
	for _, system := range []system{withAbandonedTicket(oneper), peer} {
		s := rush(100, 30, false)
		s.system = system
		if system.name == peer.name {
			s.early, s.countdown = 0, 0
		}
		r := play(t, s)
		if r.Sold != 30 || r.Buyers != 100 || r.Lambda.ColdStarts == 0 {
			t.Errorf("%s: %+v", system.name, r)
		}
		// Every order writes to the table and both indexes.
		if r.DynamoDB.WriteUnits < 30*5 {
			t.Errorf("%s went around the model: %+v", system.name, r.DynamoDB)
		}
	}
}

func TestASmallQueueServesItsHeadAndResellsWhatGoesBack(t *testing.T) {
	r := play(t, queueSale(500, 30))
	if q := r.Queue; r.Sold != 30 || q == nil || q.WritesPerEntry > 1.05 || q.FirstOrder < activity.QueueMargin.Seconds() || q.Resale == 0 || q.LosersLookups != 0 ||
		q.HandOverP50 <= 0 || q.HandOverP99 > 2*pollInterval.Seconds()+1 {
		t.Errorf("sold %d: %+v", r.Sold, q)
	}
}

func TestTheEdgeKeepsALosersPollsFromTheTable(t *testing.T) {
	s := queueSale(3000, 30)
	without, behind := play(t, s).Queue.LosersReachedTable, play(t, s.withEdge()).Queue.LosersReachedTable
	// The pages poll for less than 40 s, and a cache asks at most every three quarters of a second.
	if most := edgeCaches * 40 * 4 / 3; behind == 0 || behind > most || without <= most {
		t.Errorf("%d of the losers' requests reached the table, and %d behind the edge", without, behind)
	}
}

func TestATokenThatWasTakenAheadIsNotPartOfTheClick(t *testing.T) {
	s := rush(300, 300, true)
	atClick, ahead := play(t, s), play(t, s.withTokenAhead())
	if ahead.Sold != 300 || ahead.Routes[tokenRoute].Requests != 300 || ahead.P50 > atClick.P50-1 {
		t.Errorf("a click takes %v ms, and %v with the token at hand: %+v", atClick.P50, ahead.P50, ahead.Routes[tokenRoute])
	}
}

func TestLookupsAreThrottled(t *testing.T) {
	r := play(t, rush(2000, 1500, true))
	// The rush lasts about 20 s, and the throttle starts with a second's worth.
	if list := r.Routes[listRoute]; list.Throttled == 0 || list.Requests > 22*capacity.DefaultLookupRate || list.ReachedTable != list.Requests {
		t.Errorf("%+v", list)
	}
}

// The plan allows for repeats, payments and cold caches, so it may count more than a run uses, but never less.
func TestThePlanCoversWhatASaleUses(t *testing.T) {
	margins := map[string]float64{
		"looks": 1.5, "tokens": 1.3, "sends": 1.3, "lookups": 5, "preflights": 1.05,
		"write_units": 2.5, "read_units": 20, "events": 2, "peak_put_event_calls": 20,
	}
	// These crowds are small enough to pass the throttle on lookups, which the plan does not count on.
	for _, s := range []scenario{rush(800, 400, true), queueSale(800, 50)} {
		counts := play(t, s).Counts
		for name, margin := range margins {
			if c := counts[name]; c.Used == 0 || c.Planned < c.Used || float64(c.Planned) > margin*float64(c.Used) {
				t.Errorf("%s: the plan has %d %s, and the run used %d", s.name, c.Planned, name, c.Used)
			}
		}
	}
}

func TestTheDrawsCheckFindsWhoWasPassedOver(t *testing.T) {
	ahead, behind := "ann", "bob"
	if queue.EarlyPlace("seed", behind) < queue.EarlyPlace("seed", ahead) {
		ahead, behind = behind, ahead
	}
	visits := []*visit{{caller: caller{buyer: ahead}, outcome: accepted}, {caller: caller{buyer: behind}, outcome: accepted}}
	for winner, fair := range map[string]bool{ahead: true, behind: false} {
		if err := (ledger{orders: map[string][]string{winner: {"A"}}}).checkDraw("seed", time.Now(), visits); (err == nil) != fair {
			t.Errorf("with %s ahead and %s served: %v", ahead, winner, err)
		}
	}
}

func TestTheCheckFindsEachBrokenPromise(t *testing.T) {
	visits := []*visit{
		{caller: caller{buyer: "winner"}, outcome: accepted, page: page{shown: "A"}}, {caller: caller{buyer: "loser"}, outcome: "sold_out"}, {caller: caller{buyer: "unsure"}, outcome: noAnswer},
	}
	type orders = map[string][]string
	for want, c := range map[string]struct {
		ledger
		stock int64
	}{
		"":                        {ledger{orders{"winner": {"A"}, "unsure": {"B"}}, 2, 0}, 2},
		"2 orders for a stock":    {ledger{orders{"winner": {"A"}, "unsure": {"B"}}, 2, 0}, 1},
		"but 2 units are taken":   {ledger{orders{"winner": {"A"}}, 2, 0}, 2},
		"winner has 2 orders":     {ledger{orders{"winner": {"A", "B"}}, 2, 0}, 2},
		"winner was given order":  {ledger{orders{"unsure": {"B"}}, 1, 0}, 2},
		"and has orders [B]":      {ledger{orders{"winner": {"A"}, "loser": {"B"}}, 2, 0}, 2},
		`refused with "sold_out"`: {ledger{orders{"winner": {"A"}}, 1, 0}, 3},
	} {
		if err := c.check(c.stock, visits); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyMeasuredBuyersCountAndThoseWhoGaveUpCountToo(t *testing.T) {
	at := time.UnixMilli
	var r Result
	r.measure([]*visit{
		{clicked: at(-10), answered: at(5), outcome: accepted},
		{clicked: at(0), answered: at(20), outcome: accepted},
		{clicked: at(500), answered: at(9500), outcome: noAnswer, retried: true},
		{clicked: at(990), answered: at(1020), outcome: accepted},
		{clicked: at(995), answered: at(1030), outcome: accepted},
	}, window{at(0), time.Second})
	if r.Buyers != 4 || r.OrdersPerSecond != 3 || r.ConfirmedPerSecond != 2 || r.P50 != 30 || r.P99 != 9000 || r.Retried != 1 || r.Unanswered != 1 {
		t.Errorf("%+v", r)
	}
}

func TestTheWorstSeedIsReported(t *testing.T) {
	worst := worstOfEach([][]Result{{
		{Seed: 2, P99: 30, Queue: &QueueResult{FirstOrder: 9, OrdersPerSecond: 700}},
		{Seed: 1, P99: 40, Queue: &QueueResult{FirstOrder: 8, OrdersPerSecond: 900, LosersReachedTable: 5}},
	}, nil})
	want := QueueResult{FirstOrder: 9, OrdersPerSecond: 700, LosersReachedTable: 5}
	if len(worst) != 1 || worst[0].Seed != 1 || !slices.Equal(worst[0].P99BySeed, []float64{40, 30}) || *worst[0].Queue != want {
		t.Errorf("%+v", worst)
	}
}

func TestTheHeadlineIsOnepersHighestSustainedRun(t *testing.T) {
	r := newReport([]Result{
		{System: oneper.name, Sustained: true, OfferedPerSecond: 2000, OrdersPerSecond: 1990, P50: 20, P99: 30},
		{System: oneper.name, Sustained: true, OfferedPerSecond: 4000, OrdersPerSecond: 3900, P50: 20, P99: 700},
		{System: peer.name, Sustained: true, OfferedPerSecond: 8000, OrdersPerSecond: 8000, P50: 20, P99: 60},
		{System: oneper.name, OfferedPerSecond: 20_000, OrdersPerSecond: 100, P99: 5},
	}, options{})
	if r.OrdersPerSecond != 3900 || r.P99 != 700 {
		t.Errorf("%v orders a second at %v ms", r.OrdersPerSecond, r.P99)
	}
	var chart struct {
		Points []struct {
			Y float64 `xml:"cy,attr"`
		} `xml:"circle"`
	}
	if err := xml.Unmarshal(r.chart(), &chart); err != nil || len(chart.Points) != 6 {
		t.Fatalf("the chart has %d points: %v", len(chart.Points), err)
	}
	for _, point := range chart.Points {
		if point.Y < plotTop || point.Y > plotBottom {
			t.Errorf("a point is at %v, outside the plot", point.Y)
		}
	}
}
