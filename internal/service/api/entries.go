package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"oneper/internal/service/activity"
	"oneper/internal/service/ident"
	"oneper/internal/service/problem"
	"oneper/internal/service/queue"
	"oneper/internal/service/telemetry"
	"oneper/internal/service/wire"
)

func (api *API) enter(ctx context.Context, r *request) (answer, error) {
	t, err := api.tokenInBody(ctx, r)
	if err != nil {
		return answer{}, err
	}
	e, created, err := api.Entries.Enter(ctx, t)
	if err != nil {
		return answer{}, err
	}
	telemetry.Count(ctx, telemetry.Entries, created)
	shown, err := api.showEntry(ctx, e)
	shown.created = created
	return shown, err
}

func (api *API) showEntry(ctx context.Context, e *queue.Entry) (answer, error) {
	// An activity with an entry is sealed, so this is the cached one, whose opening is final.
	a, err := api.Activities.ForOrder(ctx, e.ActivityID, 0)
	if err != nil {
		return answer{}, err
	}
	return answer{body: wire.NewEntry(e, a, api.Clock.Now())}, nil
}

func (api *API) getOwnEntry(ctx context.Context, r *request) (answer, error) {
	id, err := r.id("activity_id")
	if err != nil {
		return answer{}, err
	}
	e, err := api.Entries.Get(ctx, id, r.buyer)
	if err != nil {
		return answer{}, err
	}
	return api.showEntry(ctx, e)
}

func (api *API) withdrawOwnEntry(ctx context.Context, r *request) (answer, error) {
	if err := r.decode(&struct{}{}); err != nil {
		return answer{}, err
	}
	return api.withdraw(ctx, r, r.buyer)
}

func (api *API) withdrawEntry(ctx context.Context, r *request) (answer, error) {
	var body wire.WithdrawRequest
	if err := r.decode(&body); err != nil {
		return answer{}, err
	}
	return api.withdraw(ctx, r, string(body.UserID))
}

func (api *API) withdraw(ctx context.Context, r *request, buyer string) (answer, error) {
	id, err := r.id("activity_id")
	if err := cmp.Or(err, ident.User("user_id", buyer)); err != nil {
		return answer{}, err
	}
	e, err := api.Entries.Withdraw(ctx, id, buyer)
	if err != nil {
		return answer{}, err
	}
	return api.showEntry(ctx, e)
}

func (api *API) listEntries(ctx context.Context, r *request) (answer, error) {
	query := r.QueryStringParameters
	id := query["activity_id"]
	buyer, oneBuyer := query["user_id"]
	waiting, waitingErr := flagIn(query, "waiting")
	sorted, sortedErr := flagIn(query, "sorted")
	if err := cmp.Or(ident.Check("activity_id", id), waitingErr, sortedErr); err != nil {
		return answer{}, err
	}
	if oneBuyer && query["waiting"]+query["sorted"] != "" {
		return answer{}, problem.Invalid("waiting or sorted does not go with user_id")
	}
	a, err := api.Activities.Get(ctx, id)
	if err != nil {
		return answer{}, err
	}
	if a.Queue == nil {
		return answer{}, queue.ErrNoQueue
	}

	selection := queue.Selection{Activity: a, Waiting: waiting, Unsorted: !sorted}
	name := fmt.Sprintf("entries %t %t %s", waiting, sorted, id)
	return api.list(ctx, r, name, []string{"activity_id", "user_id", "waiting", "sorted"}, func(p *page) (string, error) {
		take := func(entries []*queue.Entry) (int, error) {
			return fill(p, entries, func(e *queue.Entry) wire.Entry { return wire.NewEntry(e, a, api.Clock.Now()) })
		}
		if oneBuyer {
			return "", api.takeEntryOf(ctx, a, buyer, take)
		}
		return api.Entries.Select(ctx, selection, p.past, p.limit, take)
	})
}

func (api *API) takeEntryOf(ctx context.Context, a *activity.Activity, buyer string, take queue.Taker) error {
	if err := ident.User("user_id", buyer); err != nil {
		return err
	}
	e, err := api.Entries.Get(ctx, a.ID, buyer)
	if errors.Is(err, queue.ErrNotFound) {
		return nil
	}
	if err == nil {
		_, err = take([]*queue.Entry{e})
	}
	return err
}
