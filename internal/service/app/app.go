// Package app wires the functions. Lambda and the local stack run the same wiring.
package app

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"oneper/internal/service/activity"
	"oneper/internal/service/api"
	"oneper/internal/service/checkout"
	"oneper/internal/service/clock"
	"oneper/internal/service/lock"
	"oneper/internal/service/order"
	"oneper/internal/service/queue"
	"oneper/internal/service/ratelimit"
	"oneper/internal/service/roster"
	"oneper/internal/service/secret"
	"oneper/internal/service/settle"
	"oneper/internal/service/stock"
	"oneper/internal/service/sweep"
	"oneper/internal/service/table"
	"oneper/internal/service/telemetry"
	"oneper/internal/service/token"
)

// Config is what an instance of a function is built from.
type Config struct {
	Stack string
	Log   io.Writer
	Clock clock.Clock

	DynamoDB *dynamodb.Client
	Table    string

	SigningKeys secret.Source
	// EdgeSecret is nil when no edge stands in front.
	EdgeSecret secret.Source
	UserClaim  string
	// IPLimit is requests a second from one address. Zero lifts it.
	IPLimit int
}

// Tokens returns a fresh instance of the function that shows activities and issues tokens.
func Tokens(c Config) Function {
	_, f := httpFunction(c, api.TokenRoutes)
	return f
}

// Orders returns a fresh instance of the function that places, shows and cancels orders.
func Orders(c Config) Function {
	service, f := httpFunction(c, api.OrderRoutes)
	f.warm = append(f.warm, func(ctx context.Context) { _, _ = service.Orders.Salt(ctx) })
	return f
}

// Admin returns a fresh instance of the function behind the shop's other routes.
func Admin(c Config) Function {
	_, f := httpFunction(c, api.AdminRoutes)
	return f
}

func httpFunction(c Config, routes api.Routes) (*checkout.Service, Function) {
	t := table.New(c.DynamoDB, c.Table)
	service := c.checkout(t)
	server := &api.API{
		Service: service, Entries: queue.NewService(t, service),
		Routes: routes, Log: c.log(), UserClaim: c.UserClaim, Limiter: ratelimit.New(t, c.Clock, c.IPLimit),
	}
	f := newFunction(func(ctx context.Context, event *api.Event) (events.APIGatewayV2HTTPResponse, error) {
		return server.Handle(ctx, event), nil
	})
	f.warm = append(f.warm, func(ctx context.Context) { _ = server.Signer.Warm(ctx) })
	if c.EdgeSecret != nil {
		server.EdgeSecret = secret.New(c.EdgeSecret, func(text string) (string, error) { return text, nil }, c.Clock)
		f.warm = append(f.warm, func(ctx context.Context) { _, _, _ = server.EdgeSecret.Get(ctx) })
	}
	return server.Service, f
}

// Settler returns a fresh instance of the function that gives tickets back.
func Settler(c Config) Function {
	t := table.New(c.DynamoDB, c.Table)
	orders := order.NewStore(t)
	settler := &settle.Settler{Orders: orders, Entries: queue.NewStore(t, orders), Stock: stock.NewStore(t, c.Clock), Locks: lock.New(t, c.Clock), Clock: c.Clock}
	return StreamConsumer(c, settler.Settle)
}

// StreamConsumer returns a function that hands batches to consume, and has
// Lambda send again whatever follows the records that it has done.
func StreamConsumer(c Config, consume func(context.Context, []events.DynamoDBEventRecord) (done int, err error)) Function {
	log := c.log()
	return newFunction(func(ctx context.Context, batch *events.DynamoDBEvent) (response events.DynamoDBEventResponse, _ error) {
		if len(batch.Records) == 0 {
			return response, nil
		}
		lag := max(c.Clock().Sub(batch.Records[0].Change.ApproximateCreationDateTime.Time), 0)
		telemetry.Add(ctx, telemetry.StreamLag, int(lag/time.Millisecond))
		done, err := consume(ctx, batch.Records)
		if err != nil {
			response.BatchItemFailures = []events.DynamoDBBatchItemFailure{{ItemIdentifier: batch.Records[done].Change.SequenceNumber}}
		}
		telemetry.Count(ctx, telemetry.FailedBatches, err != nil)
		log.End(ctx, "batch", "", err, slog.Int("records", len(batch.Records)), slog.Int("done", done))
		return response, nil
	})
}

// SweepResult is what a run of the sweeper answers.
type SweepResult struct {
	Expired int `json:"expired"`
}

// Sweeper returns a fresh instance of the function that expires unpaid orders.
func Sweeper(c Config) Function {
	sweeper, log := sweep.New(table.New(c.DynamoDB, c.Table), c.Clock), c.log()
	return newFunction(func(ctx context.Context, _ *struct{}) (SweepResult, error) {
		expired, err := sweeper.Sweep(ctx)
		log.End(ctx, "sweep", "", err)
		return SweepResult{expired}, err
	})
}

// QueueEvent starts a run of the queue worker. The schedule's event has none of its fields.
type QueueEvent struct {
	// Once ends the run as soon as no queue moves, for a caller that starts one every second.
	Once bool `json:"once"`
}

// QueueResult is what a run of the queue worker answers.
type QueueResult struct {
	// Moved says that an entry was served or closed.
	Moved bool `json:"moved"`
}

// Queue returns a fresh instance of the function that serves the queues.
func Queue(c Config) Function {
	t, log := table.New(c.DynamoDB, c.Table), c.log()
	worker := queue.NewWorker(t, c.checkout(t))
	return newFunction(func(ctx context.Context, event *QueueEvent) (QueueResult, error) {
		moved, err := worker.Run(ctx, event.Once)
		// A scheduled run always logs, since an alarm fires when those lines stop.
		if !event.Once || moved || err != nil {
			log.End(ctx, "queues", "", err)
		}
		return QueueResult{moved}, err
	})
}

func (c Config) checkout(t *table.Table) *checkout.Service {
	return checkout.New(checkout.Stores{
		Activities: activity.NewStore(t, c.Clock), Rosters: roster.NewStore(t, c.Clock), Stock: stock.NewStore(t, c.Clock),
		Orders: order.NewStore(t), Locks: lock.New(t, c.Clock), Signer: token.NewSigner(c.SigningKeys, c.Clock), Clock: c.Clock,
	})
}

func (c Config) log() *telemetry.Log { return telemetry.NewLog(c.Log, c.Stack, c.Clock) }
