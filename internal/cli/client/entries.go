package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"oneper/internal/service/wire"
)

const entriesPath = "/admin/entries"

// Enter puts a token's buyer in a queue. It is a repeat if the buyer had an entry before.
func (c *Client) Enter(ctx context.Context, token string) (e wire.Entry, repeat bool, err error) {
	e, status, err := call[wire.Entry](ctx, c, http.MethodPost, entriesPath, wire.PlaceRequest{OrderToken: token})
	return e, status == http.StatusOK, err
}

// Withdraw takes a buyer out of a queue. If it comes too late, the entry is returned as served.
func (c *Client) Withdraw(ctx context.Context, activityID, userID string) (wire.Entry, error) {
	e, _, err := callOn[wire.Entry](ctx, c, http.MethodPost, entriesPath, activityID, "/withdraw", wire.WithdrawRequest{UserID: wire.UserID(userID)})
	return e, err
}

// EntryOf reads a buyer's entry as it is now, which the lists may not show yet.
func (c *Client) EntryOf(ctx context.Context, activityID, userID string) (e wire.Entry, found bool, err error) {
	for e, err := range list[wire.Entry](ctx, c, entriesPath, url.Values{"activity_id": {activityID}, "user_id": {userID}}, 1) {
		return e, err == nil, err
	}
	return e, false, nil
}

// Entries yields, in no particular order, the entries that wait or else those that no longer do.
func (c *Client) Entries(ctx context.Context, activityID string, waiting bool) iter.Seq2[wire.Entry, error] {
	return c.entries(ctx, activityID, waiting, false)
}

func (c *Client) entries(ctx context.Context, activityID string, waiting, sorted bool) iter.Seq2[wire.Entry, error] {
	query := url.Values{"activity_id": {activityID}, "waiting": {strconv.FormatBool(waiting)}, "sorted": {strconv.FormatBool(sorted)}}
	return list[wire.Entry](ctx, c, entriesPath, query, 0)
}

// AllEntries yields both lists of entries as one, in queue order. It reads them side by
// side, so an entry that moves from one to the other meanwhile can be missed or come twice.
func (c *Client) AllEntries(ctx context.Context, activityID string) iter.Seq2[wire.Entry, error] {
	return func(yield func(wire.Entry, error) bool) {
		nextFinished, stop := iter.Pull2(c.entries(ctx, activityID, false, true))
		defer stop()
		finished, finishedErr, more := nextFinished()
		// yieldFinished passes on the finished entries for as long as they come first.
		yieldFinished := func(comesFirst func() bool) (goOn bool) {
			for ; more && (finishedErr != nil || comesFirst()); finished, finishedErr, more = nextFinished() {
				if !yield(finished, finishedErr) || finishedErr != nil {
					return false
				}
			}
			return true
		}
		for waiting, err := range c.entries(ctx, activityID, true, true) {
			if !yieldFinished(func() bool { return finished.Place < waiting.Place }) || !yield(waiting, err) || err != nil {
				return
			}
		}
		yieldFinished(func() bool { return true })
	}
}
