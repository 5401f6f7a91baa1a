package main

import (
	"context"
	"io"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"oneper/bench/sales"
	"oneper/bench/transaction"
	"oneper/internal/cli/capacity"
	"oneper/internal/service/activity"
	"oneper/internal/service/app"
	"oneper/internal/service/publish"
)

const (
	tableName  = "simulation"
	activityID = "sale"
	// notice is how long before its opening a sale is set up.
	notice = time.Minute

	// ordersPerShard makes a conflict rare: one transaction in fifty meets another.
	ordersPerShard = 2
)

func stored(client *dynamodb.Client) sales.Sale {
	return sales.Sale{DynamoDB: client, Table: tableName, ID: activityID}
}

func signingKeys(context.Context) (string, error) {
	return `{"0": "a key for simulated buyers and nobody else"}`, nil
}

// The functions, by their names in template.yaml.
const (
	tokensFunction    = "TokensFunction"
	ordersFunction    = "OrdersFunction"
	settlerFunction   = "SettlerFunction"
	publisherFunction = "PublisherFunction"
	queueFunction     = "QueueFunction"
)

// starter starts an instance of a function.
type starter func(context.Context, *dynamodb.Client, *bus) lambda.Handler

// system is one way to take orders.
type system struct {
	name string
	// writeCost scales the table's warm throughput, so that each system has the same room to spare.
	writeCost int64
	open      func(ctx context.Context, client *dynamodb.Client, s scenario, opens time.Time) error
	functions map[string]starter
	// taken returns the units that the stock counters say are gone.
	taken func(context.Context, *dynamodb.Client, capacity.Sale) (int64, error)
}

var oneper = system{
	name: "oneper", writeCost: 1,
	open: func(ctx context.Context, client *dynamodb.Client, s scenario, opens time.Time) error {
		sale := stored(client)
		if s.sale.Queue {
			sale.Allocation = activity.Queued
		}
		return sale.Open(ctx, s.sale.Stock, s.sale.Peak, opens)
	},
	functions: map[string]starter{
		tokensFunction: asLambdaStarts(app.Tokens), ordersFunction: asLambdaStarts(app.Orders),
		settlerFunction: asLambdaStarts(app.Settler), queueFunction: asLambdaStarts(app.Queue),
		publisherFunction: func(_ context.Context, client *dynamodb.Client, b *bus) lambda.Handler {
			return app.StreamConsumer(config(client), (&publish.Publisher{Bus: b}).Publish)
		},
	},
	taken: func(ctx context.Context, client *dynamodb.Client, _ capacity.Sale) (int64, error) {
		return stored(client).Held(ctx)
	},
}

func asLambdaStarts(build func(app.Config) app.Function) starter {
	return func(ctx context.Context, client *dynamodb.Client, _ *bus) lambda.Handler {
		f := build(config(client))
		f.Warm(ctx)
		return f
	}
}

func config(client *dynamodb.Client) app.Config {
	return app.Config{
		Stack: tableName, Log: io.Discard, Clock: time.Now, DynamoDB: client, Table: tableName,
		SigningKeys: signingKeys, UserClaim: app.DefaultUserClaim, IPLimit: app.DefaultIPLimit,
	}
}

var peer = system{
	name: "transaction", writeCost: 2,
	open: func(ctx context.Context, client *dynamodb.Client, s scenario, _ time.Time) error {
		return transaction.Open(ctx, client, tableName, sharded(s.sale))
	},
	functions: map[string]starter{ordersFunction: func(_ context.Context, client *dynamodb.Client, _ *bus) lambda.Handler {
		return transaction.New(client, tableName, signingKeys, time.Now)
	}},
	taken: func(ctx context.Context, client *dynamodb.Client, sale capacity.Sale) (int64, error) {
		sold, err := transaction.Sold(ctx, client, tableName, sharded(sale))
		return int64(sold), err
	},
}

func sharded(sale capacity.Sale) transaction.Sale {
	return transaction.Sale{ID: activityID, Money: sales.Price, Stock: int(sale.Stock), Shards: int(sale.Peak / ordersPerShard)}
}
