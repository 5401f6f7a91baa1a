package main

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go/middleware"

	"oneper/internal/service/table"
	"oneper/internal/testkit/awscall"
)

// A rush reads the same few items a million times. So the model takes a read from
// the SDK before it is encoded, and asks the engine only if the item has been written since.

var errThrottled = &types.ProvisionedThroughputExceededException{Message: aws.String("the partition is full")}

// client returns a client whose calls go through the model.
func (d *dynamoDB) client() *dynamodb.Client {
	return dynamodb.New(newClient(d).Options(), func(o *dynamodb.Options) {
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("reads", d.takeRead), middleware.Before)
		})
	})
}

func (d *dynamoDB) takeRead(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (out middleware.InitializeOutput, _ middleware.Metadata, err error) {
	switch input := in.Parameters.(type) {
	case *dynamodb.GetItemInput:
		var items []attributes
		output := new(dynamodb.GetItemOutput)
		if items, _, err = d.read(ctx, []attributes{input.Key}, aws.ToBool(input.ConsistentRead)); len(items) > 0 {
			output.Item = items[0]
		}
		out.Result = output
	case *dynamodb.BatchGetItemInput:
		request := input.RequestItems[tableName]
		var items []attributes
		items, request.Keys, err = d.read(ctx, request.Keys, aws.ToBool(request.ConsistentRead))
		out.Result = &dynamodb.BatchGetItemOutput{
			Responses: map[string][]attributes{tableName: items}, UnprocessedKeys: map[string]types.KeysAndAttributes{tableName: request},
		}
	default:
		return next.HandleInitialize(ctx, in)
	}
	return out, middleware.Metadata{}, err
}

type attributes = map[string]types.AttributeValue

func keyOf(item attributes) awscall.Key {
	return awscall.Key{PK: table.Item(item).Text("pk"), SK: table.Item(item).Text("sk")}
}

// read takes as long as the slowest of its items. It returns throttled keys as unprocessed, and fails if all are.
func (d *dynamoDB) read(ctx context.Context, keys []attributes, consistent bool) (items, unprocessed []attributes, err error) {
	var slowest time.Duration
	for range keys {
		slowest = max(slowest, logNormal(readTime))
	}
	defer travel(slowest)()

	// Every item of a sale is within 4 KB.
	cost := 0.5
	if consistent {
		cost = 1
	}
	var admitted []attributes
	for _, key := range keys {
		if pk := keyOf(key).PK; d.admitRead(d.table.of(pk), cost, kindOf(pk)) {
			admitted = append(admitted, key)
		} else {
			unprocessed = append(unprocessed, key)
		}
	}
	used := trafficOf(ctx)
	used.ReachedTable = 1
	used.ReadUnits += cost * float64(len(admitted))
	if len(admitted) == 0 {
		return nil, nil, errThrottled
	}
	items, err = d.engine.get(admitted)
	return items, unprocessed, err
}

// query takes a read's time, and half a unit of the index's partition, for every 4 KB of entries that it asks for.
// A query of the table is for one buyer's few items, and is a consistent read.
func (d *dynamoDB) query(call *awscall.Call, used *Traffic) (awscall.Reply, error) {
	const entriesIn4KB = 16
	key := queriedKey(call)
	pages, cost, from, kind := 1, 1.0, d.table, kindOf(key.pk)
	if i := slices.IndexFunc(d.indexes, func(i index) bool { return i.name == key.index }); i >= 0 {
		pages += call.Input().Limit / entriesIn4KB
		cost, from, kind = float64(pages)/2, d.indexes[i].partitions, key.index+" index"
	}
	defer travel(time.Duration(pages) * logNormal(readTime))()
	if !d.admitRead(from.of(key.pk), cost, kind) {
		return awscall.Failure(awscall.Throttled, "the partition is full"), nil
	}
	used.ReadUnits += cost
	return d.engine.send(call)
}

func (d *dynamoDB) admitRead(p *partition, cost float64, kind string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !p.reads.take(cost) {
		d.usage.Throttles[kind+" reads"]++
		return false
	}
	d.usage.ReadUnits += cost
	return true
}

// get returns those of the items that exist, from the engine unless they are as it last gave them.
func (s *store) get(keys []attributes) (items []attributes, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := slices.DeleteFunc(slices.Clone(keys), func(key attributes) bool { return !s.written[keyOf(key)] })
	if len(changed) > 0 {
		read, err := s.client.BatchGetItem(context.Background(), &dynamodb.BatchGetItemInput{
			RequestItems: map[string]types.KeysAndAttributes{tableName: {Keys: changed}},
		})
		if err != nil {
			return nil, err
		}
		for _, key := range changed {
			delete(s.written, keyOf(key))
			delete(s.lastRead, keyOf(key))
		}
		for _, item := range read.Responses[tableName] {
			s.lastRead[keyOf(item)] = item
		}
	}
	for _, key := range keys {
		if item := s.lastRead[keyOf(key)]; item != nil {
			items = append(items, item)
		}
	}
	return items, nil
}
