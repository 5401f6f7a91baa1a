package main

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"golang.org/x/sync/errgroup"

	"oneper/internal/cli/capacity"
	"oneper/internal/local/blueprint"
	"oneper/internal/local/engine"
	"oneper/internal/service/token"
	"oneper/internal/testkit/awscall"
)

// world is everything that one run of a scenario has.
type world struct {
	audience
	store *store
	db    *dynamoDB
	bus   *bus
	// direct makes calls that are free: they set the sale up and check it.
	direct   *dynamodb.Client
	deployed map[string]*function
}

// run plays the scenario on a new table and checks its orders. It must be
// called in a synctest bubble, and the engine must have been started outside.
func (s scenario) run(ctx context.Context, handler http.Handler, o options) (Result, error) {
	plan, err := capacity.PlanFor(s.sale)
	if err != nil {
		return Result{}, err
	}
	result := Result{
		Scenario: s.name, System: s.system.name, Seed: o.seed, Warm: s.warm, Sustained: s.sustained, Stock: s.sale.Stock, OfferedPerSecond: s.sale.Peak,
		Capacity: Capacity{
			WriteUnits: s.system.writeCost * plan.WarmWriteUnits, ReadUnits: plan.WarmReadUnits, IndexWriteUnits: plan.WarmIndexWriteUnits,
			Instances: plan.OrdersConcurrency, TokensInstances: plan.TokensConcurrency,
			LookupRate: plan.LookupRateOn(capacity.DefaultLookupRate),
		},
	}
	w := &world{store: newStore(inProcess{handler}), bus: newBus()}
	if s.system.functions[settlerFunction] != nil {
		w.store.images = map[awscall.Key]image{}
	}
	w.scenario, w.opens = s, time.Now().Add(notice)
	w.direct, w.db = newClient(w.store), newDynamoDB(w.store, result.Capacity, o)
	if _, err := engine.CreateTable(ctx, w.direct, tableName); err != nil {
		return result, err
	}
	if err := s.system.open(ctx, w.direct, s, w.opens); err != nil {
		return result, err
	}
	w.deploy(ctx, result.Capacity)
	return result, w.play(ctx, &result)
}

// deploy sets up the system's functions, and provisions those that buyers call if the scenario is warm.
func (w *world) deploy(ctx context.Context, c Capacity) {
	// A reader of the stream has an instance for each shard, and the worker's runs overlap.
	shards := len(w.db.table.all)
	concurrency := map[string]int{
		ordersFunction: int(c.Instances), tokensFunction: int(c.TokensInstances), settlerFunction: shards, publisherFunction: shards, queueFunction: 2,
	}
	w.deployed = map[string]*function{}
	w.gateway, w.hasOrder = newGateway(c.LookupRate), w.db.hasOrder
	if w.behindEdge {
		w.edge = newEdge()
	}
	for id, start := range w.system.functions {
		declared := blueprint.MustLoad().Functions[id]
		// Each instance gets a client of its own, since a client rations its retries.
		f := newFunction(func() lambda.Handler { return start(ctx, w.db.client(), w.bus) }, declared.Timeout, concurrency[id])
		w.deployed[id] = f
		for _, route := range declared.Routes {
			w.functions[route.Key] = f
		}
		if w.warm && len(declared.Routes) > 0 {
			f.provision()
		}
	}
	if w.deployed[tokensFunction] == nil {
		w.signer = token.NewSigner(signingKeys, time.Now)
	}
}

// play sends the buyers, waits for the background work, fills in the figures and checks the table.
func (w *world) play(ctx context.Context, result *Result) error {
	phases := w.phases
	if w.sustained {
		phases = slices.Concat(warmUp(result.Capacity.Instances), phases)
	}
	time.Sleep(time.Until(w.opens.Add(-w.early)))
	measuring := windowOf(phases, time.Now().Add(w.countdown))

	var crowdLeft atomic.Bool
	var settling, serving errgroup.Group
	settling.Go(func() error { return w.settle(ctx, &crowdLeft) })
	var seed string
	var cancelled []time.Time
	if w.sale.Queue {
		serving.Go(func() (err error) {
			seed, cancelled, err = w.serveQueue(ctx)
			return err
		})
	}
	w.come(ctx, phases)
	err := serving.Wait()
	crowdLeft.Store(true)
	if err := cmp.Or(err, settling.Wait()); err != nil {
		return err
	}

	result.measure(w.visits, measuring)
	result.LookP99, result.Routes, result.DynamoDB = percentile(w.lookTimes, 0.99), w.traffic, w.db.usage
	result.FailedLooks, result.Lambda = w.failedLooks, w.deployed[ordersFunction].scale
	if tokens := w.deployed[tokensFunction]; tokens != nil {
		result.TokensLambda = tokens.scale
	}
	books, err := w.ledger(ctx, int64(len(cancelled)))
	if err != nil {
		return err
	}
	result.Sold = books.sold()
	if !w.sustained && w.signer == nil {
		if result.Counts, err = w.counts(books.cancelled); err != nil {
			return err
		}
	}
	if !w.sale.Queue {
		return books.check(w.sale.Stock, w.visits)
	}
	result.Queue, err = w.measureQueue(w.db.placedOrders(), cancelled)
	result.OrdersPerSecond, result.ConfirmedPerSecond = 0, 0
	return cmp.Or(books.checkUnits(w.sale.Stock), books.checkDraw(seed, w.opens, w.visits), err)
}

// settle delivers the stream to the functions that read it, until the crowd has left and every record is done.
func (w *world) settle(ctx context.Context, crowdLeft *atomic.Bool) error {
	var triggers []*trigger
	for _, id := range []string{settlerFunction, publisherFunction} {
		if reader := w.deployed[id]; reader != nil {
			subscription := blueprint.MustLoad().Functions[id].Stream
			triggers = append(triggers, &trigger{subscription: subscription, table: w.db.table, consumer: reader, shards: map[*partition]*shard{}})
		}
	}
	return deliverStream(ctx, w.store, triggers, crowdLeft)
}

// serveQueue runs the worker until the queue has had its time. It returns the seed, and the times of the cancellations.
func (w *world) serveQueue(ctx context.Context) (seed string, cancelled []time.Time, err error) {
	working, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		runWorker(working, w.deployed[queueFunction])
	}()
	cancelled = w.cancelSome(ctx, w.db)
	time.Sleep(time.Until(w.serves().Add(servedFor)))
	a, err := pause(ctx, w.direct)
	time.Sleep(lastTurn)
	stop()
	<-stopped
	if err != nil {
		return "", nil, err
	}
	return a.Queue.Seed, cancelled, nil
}

func (w *world) ledger(ctx context.Context, cancelled int64) (l ledger, err error) {
	l.cancelled = cancelled
	if l.orders, err = stored(w.direct).Orders(ctx); err != nil {
		return l, err
	}
	l.taken, err = w.system.taken(ctx, w.direct, w.sale)
	return l, err
}
