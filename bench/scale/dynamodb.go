package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"oneper/bench/units"
	"oneper/internal/local/blueprint"
	"oneper/internal/service/order"
	"oneper/internal/testkit/awscall"
)

// dynamoDB adds to the engine what it lacks: time, partition limits and
// transaction conflicts. The engine alone holds items and judges conditions.
//
// A call reaches its partition half way through its time.
type dynamoDB struct {
	engine          backend
	transactionTime time.Duration
	table           partitions
	indexes         []index

	mu sync.Mutex
	// held are the items inside a running transaction.
	held   map[awscall.Key]bool
	usage  Usage
	placed []placedOrder
	buyers map[string]bool
}

// backend holds the items. It takes no virtual time.
type backend interface {
	send(*awscall.Call) (awscall.Reply, error)
	get(keys []attributes) ([]attributes, error)
}

// placedOrder is an order, and when its commit applied.
type placedOrder struct {
	buyer, sn string
	at        time.Time
}

// index is a global secondary index. An item is in it if it has the attribute pk.
type index struct {
	name, pk string
	partitions
}

// Usage is what a run asked of DynamoDB.
type Usage struct {
	// WriteUnits include the indexes'.
	WriteUnits float64 `json:"write_units"`
	ReadUnits  float64 `json:"read_units"`
	Conflicts  int     `json:"conflicts"`
	// Throttles are by kind of key, and by reads or writes.
	Throttles map[string]int `json:"throttles"`
}

func newDynamoDB(engine backend, c Capacity, o options) *dynamoDB {
	d := &dynamoDB{
		engine:          engine,
		transactionTime: o.transactionTime,
		table:           newPartitions("table", o.seed, c.WriteUnits, c.ReadUnits),
		buyers:          map[string]bool{},
		held:            map[awscall.Key]bool{},
		usage:           Usage{Throttles: map[string]int{}},
	}
	for _, declared := range blueprint.MustLoad().Table.Indexes {
		d.indexes = append(d.indexes, index{declared.Name, declared.PK(), newPartitions(declared.Name, o.seed, c.IndexWriteUnits, 0)})
	}
	return d
}

// RoundTrip puts the model where the network would be.
func (d *dynamoDB) RoundTrip(request *http.Request) (*http.Response, error) {
	return answerWith(request, func(call *awscall.Call) (awscall.Reply, error) { return d.answer(call, trafficOf(request.Context())) })
}

// answer also adds the call's cost to that of the buyer's request that made it.
func (d *dynamoDB) answer(call *awscall.Call, used *Traffic) (awscall.Reply, error) {
	used.ReachedTable = 1
	switch call.Operation {
	case "Query":
		return d.query(call, used)
	case "PutItem", "UpdateItem", "DeleteItem":
		return d.write(call, used)
	case "TransactWriteItems":
		return d.transact(call)
	}
	// An error would be taken for an outage, and counted against the caller.
	panic(fmt.Sprintf("the model has no cost for %s", call.Operation))
}

func (d *dynamoDB) placedOrders() []placedOrder {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.placed
}

func (d *dynamoDB) hasOrder(buyer string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.buyers[buyer]
}

// travel sleeps half of a call's time, and returns the sleep for the way back.
func travel(callTime time.Duration) (back func()) {
	back = func() { time.Sleep(callTime / 2) }
	back()
	return back
}

func (d *dynamoDB) write(call *awscall.Call, used *Traffic) (awscall.Reply, error) {
	defer travel(logNormal(writeTime))()
	switch d.admitWrite(call, call.Input().Part) {
	case awscall.ReasonThrottled:
		return awscall.Failure(awscall.Throttled, "the partition is full"), nil
	case awscall.ReasonConflict:
		return awscall.Failure("TransactionConflictException", "a transaction holds the item"), nil
	}
	used.Writes++
	return d.commit(call)
}

// transact holds its items for the middle half of its time, from prepare to
// commit. One that is cancelled holds nothing and takes half as long.
func (d *dynamoDB) transact(call *awscall.Call) (awscall.Reply, error) {
	half := logNormal(d.transactionTime) / 2
	defer travel(half)()
	parts := call.Input().Parts
	var cancelled bool
	reasons := make([]string, len(parts))
	for i, part := range parts {
		reasons[i] = d.admitWrite(call, part)
		cancelled = cancelled || reasons[i] != awscall.ReasonNone
	}
	if cancelled {
		return awscall.Cancelled(reasons), nil
	}
	reply, err := d.commit(call)
	if reply.OK() {
		d.hold(parts, true)
		time.Sleep(half)
		d.hold(parts, false)
	}
	return reply, err
}

// admitWrite charges the table, whatever the write's condition will say, and returns
// the reason to refuse it, if any. A full index partition throttles the write too.
//
// An update or a delete is known only by its key: in a sale those touch small items that no index holds.
func (d *dynamoDB) admitWrite(call *awscall.Call, part awscall.Part) (reason string) {
	item := part.Attributes()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.indexPartitions(item) {
		if !p.writes.has(1) {
			d.usage.Throttles[p.owner+" index writes"]++
			return awscall.ReasonThrottled
		}
	}
	cost := float64(units.Factor(call) * units.Write(nil, item))
	if !d.table.of(item.Key().PK).writes.take(cost) {
		d.usage.Throttles[kindOf(item.Key().PK)+" writes"]++
		return awscall.ReasonThrottled
	}
	d.usage.WriteUnits += cost
	if d.held[item.Key()] {
		d.usage.Conflicts++
		return awscall.ReasonConflict
	}
	return awscall.ReasonNone
}

// commit charges the indexes only for writes that the engine applied.
func (d *dynamoDB) commit(call *awscall.Call) (awscall.Reply, error) {
	reply, err := d.engine.send(call)
	if !reply.OK() {
		return reply, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, part := range call.Input().Parts {
		for _, p := range d.indexPartitions(part.Item) {
			p.writes.used++
			d.usage.WriteUnits++
		}
		if part.Item.Text("kind") == string(order.Kind) && part.Item.Number("version") == 1 {
			d.placed = append(d.placed, placedOrder{part.Item.Text("user_id"), part.Item.Text("order_sn"), time.Now()})
			d.buyers[part.Item.Text("user_id")] = true
		}
	}
	return reply, err
}

func (d *dynamoDB) indexPartitions(item awscall.Item) (written []*partition) {
	for _, index := range d.indexes {
		if key := item.Text(index.pk); key != "" {
			written = append(written, index.of(key))
		}
	}
	return written
}

func (d *dynamoDB) hold(parts []awscall.Part, held bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, part := range parts {
		if key := part.Attributes().Key(); held {
			d.held[key] = true
		} else {
			delete(d.held, key)
		}
	}
}

// kindOf returns the first part of a partition key, such as "lane".
func kindOf(pk string) string {
	kind, _, _ := strings.Cut(pk, "#")
	return kind
}
