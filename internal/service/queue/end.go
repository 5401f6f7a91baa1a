package queue

import (
	"context"
	"sync/atomic"
	"time"

	"oneper/internal/service/activity"
	"oneper/internal/service/problem"
	"oneper/internal/service/table"
)

// finishAfter is how long after its end a queue is still looked at, for entries that were on their way.
const finishAfter = time.Minute

// closeEntries closes some of the entries that still wait in a sale that has ended.
func (w *Worker) closeEntries(ctx context.Context, a *activity.Activity) (progress, error) {
	var waiting []*Entry
	var err error
	// A page can be empty because the index still lists entries that have just been closed.
	for past, more := "", true; more && len(waiting) == 0 && err == nil; more = past != "" {
		past, err = w.Select(ctx, Selection{Activity: a, Waiting: true}, past, entriesPerTurn, func(batch []*Entry) (int, error) {
			waiting = append(waiting, batch...)
			return len(batch), nil
		})
	}
	if err != nil {
		return stuck, err
	}
	if len(waiting) == 0 {
		return over, w.finish(ctx, a)
	}

	var closed atomic.Int64
	err = w.checkout.Locks.Hold(ctx, "queue "+a.ID, lease, func(ctx context.Context) error {
		return inParallel(len(waiting), parallelOrders, func(i int) error {
			done, err := w.closeAtEnd(ctx, a, waiting[i])
			if done {
				closed.Add(1)
			}
			return err
		})
	})
	if closed.Load() > 0 {
		return moved, err
	}
	return stuck, err
}

func (w *Worker) closeAtEnd(ctx context.Context, a *activity.Activity, e *Entry) (closed bool, err error) {
	closed, err = w.close(ctx, e, problem.Ended)
	// Only an entry whose turn was announced can have an order that it does not show yet.
	if closed && e.Place <= a.Reached(e.Pool) {
		_, err = w.confirm(ctx, a, e)
	}
	return closed, err
}

// finish takes the queue out of the worker's directory, unless its end has been moved meanwhile.
func (w *Worker) finish(ctx context.Context, a *activity.Activity) error {
	longEnded := w.checkout.Clock.Now().Add(-finishAfter)
	due := func(a *activity.Activity) bool { return a.Ended(longEnded) && a.Queue.EndSetAt <= longEnded }
	if !due(a) || a.Queue.Finished {
		return nil
	}
	_, err := w.checkout.Activities.Edit(ctx, a.ID, func(stored *activity.Activity) (*activity.Activity, []table.Write, error) {
		return stored.WithQueue(func(q *activity.Queue) { q.Finished = due(stored) }), nil, nil
	})
	return err
}
