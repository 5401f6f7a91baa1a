package queue

import (
	"context"

	"oneper/internal/service/activity"
	"oneper/internal/service/clock"
	"oneper/internal/service/order"
	"oneper/internal/service/problem"
	"oneper/internal/service/table"
)

// ErrNotFound says that the buyer has not entered.
var ErrNotFound = problem.New(problem.NotFound, "the buyer has no entry in this activity")

// Store reads and writes entries.
type Store struct {
	table  *table.Table
	orders *order.Store
}

// NewStore returns a store on the table, which takes its salt from the orders.
func NewStore(t *table.Table, orders *order.Store) *Store { return &Store{table: t, orders: orders} }

func (s *Store) key(ctx context.Context, activityID, buyer string) (table.Key, error) {
	salt, err := s.orders.Salt(ctx)
	return salt.EntryKey(buyer, activityID), err
}

// Get returns a buyer's entry.
func (s *Store) Get(ctx context.Context, activityID, buyer string) (*Entry, error) {
	return s.change(ctx, activityID, buyer, func(e *Entry) (bool, error) { return false, e.unlessErased() })
}

// change applies a transition to a buyer's entry as one conditional write, and returns the result.
func (s *Store) change(ctx context.Context, activityID, buyer string, transition func(*Entry) (changed bool, err error)) (e *Entry, err error) {
	salt, err := s.orders.StoredSalt(ctx)
	if err != nil {
		return nil, err
	}
	err = s.table.Change(ctx, salt.EntryKey(buyer, activityID), func(item table.Item) (_ any, err error) {
		if item == nil {
			return nil, ErrNotFound
		}
		if e, err = decode(item); err != nil {
			return nil, err
		}
		if changed, err := transition(e); !changed || err != nil {
			return nil, err
		}
		return e.record(), nil
	})
	return e, err
}

// changeRead is change for an entry that was read a moment ago. It reads it again only if someone has written it since.
func (s *Store) changeRead(ctx context.Context, read Entry, transition func(*Entry) (changed bool)) (*Entry, error) {
	if seen := read.Version; transition(&read) {
		put := table.ReplaceVersion(seen, read.record())
		err := table.RetryWrite(ctx, func() error { return s.table.Put(ctx, put) })
		if table.AsConditionFailed(err) == nil {
			return &read, err
		}
	}
	return s.change(ctx, read.ActivityID, read.UserID, func(e *Entry) (bool, error) { return transition(e), nil })
}

// serve marks the entry as served by its order. That the order exists outweighs
// a withdrawal or a change that raced with it, so the entry becomes again what was ordered.
func (e *Entry) serve(o *order.Order, now clock.Instant) (changed bool) {
	if e.ID != o.EntryID || e.Status == Served {
		return false
	}
	e.Item, e.Metadata, e.OrderSN, e.Reason = o.Items()[0], o.Metadata, o.SN, ""
	e.Pool, e.Place, e.EnteredAt = o.Tickets()[0].Pool, o.EntryPlace, o.EnteredAt
	e.leave(Served, now)
	return true
}

func (s *Store) markServed(ctx context.Context, o *order.Order) (*Entry, error) {
	return s.change(ctx, o.ActivityID, o.UserID, func(e *Entry) (bool, error) { return e.serve(o, o.CreatedAt), nil })
}

// Reconcile marks the entries of new orders as served. The worker does that
// itself, but it may die first, and with the units gone it would not come back to them.
func (s *Store) Reconcile(ctx context.Context, orders []*order.Order) (err error) {
	keys := make([]table.Key, len(orders))
	for i, o := range orders {
		if keys[i], err = s.key(ctx, o.ActivityID, o.UserID); err != nil {
			return err
		}
	}
	items, err := s.table.GetAll(ctx, keys)
	for i := 0; i < len(orders) && err == nil; i++ {
		if item := items[keys[i]]; item != nil && item.Text("status") != string(Served) {
			_, err = s.markServed(ctx, orders[i])
		}
	}
	return err
}

// Taker takes a batch of a page's entries, and returns how many it had room for.
type Taker = func([]*Entry) (taken int, err error)

// Selection is those of a queue's entries that wait, or else those that were served, withdrawn or closed.
type Selection struct {
	Activity *activity.Activity
	Waiting  bool
	// Unsorted gives up the queue's order, as in order.Selection.
	Unsorted bool
}

// Select hands take a page of a selection, and returns the position of the next.
func (s *Store) Select(ctx context.Context, selection Selection, past string, limit int, take Taker) (next string, err error) {
	a := selection.Activity
	page := table.List{Index: table.Due, Partitions: waitingPartitions(a, a.Pools()...), Limit: limit}
	if !selection.Waiting {
		page.Index, page.Partitions = table.ByActivity, finishedPartitions(a)
	}
	if selection.Unsorted {
		return s.table.ListUnsorted(ctx, page, past, table.Decoding(decode, take))
	}
	page.Past = past
	return s.table.List(ctx, page, table.Decoding(decode, take))
}

func finishedPartitions(a *activity.Activity) (partitions []string) {
	for shard := range a.Queue.Shards {
		partitions = append(partitions, finishedPartition(a.ID, shard))
	}
	return partitions
}

func waitingPartitions(a *activity.Activity, pools ...activity.Pool) (partitions []string) {
	for _, pool := range pools {
		for shard := range a.Queue.Shards {
			partitions = append(partitions, waitingPartition(a.ID, pool.Number, shard))
		}
	}
	return partitions
}
