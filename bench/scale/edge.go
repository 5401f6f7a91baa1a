package main

import (
	"context"
	"errors"
	"time"

	"oneper/internal/service/cache"
)

// edgeCaches is how many regional caches CloudFront has between its edge locations and an origin.
const edgeCaches = 13

var errNotCached = errors.New("the edge keeps no failure")

// edge is infra/edge.yaml's cache of the activity. Buyers are spread evenly over its
// regional caches. Each keeps an answer for up to a second, and collapses misses into one request.
type edge struct{ answers *cache.Fresh[int, answer] }

func newEdge() *edge { return &edge{cache.NewFresh[int, answer](edgeCaches, time.Second, time.Now)} }

func (e *edge) look(ctx context.Context, from caller, origin func() answer) answer {
	missed := false
	a, _ := e.answers.Get(ctx, int(from.address.As4()[3])%edgeCaches, func() (answer, error) {
		missed = true
		a := origin()
		if !a.ok() {
			return a, errNotCached
		}
		return a, nil
	})
	a.reachedTable = a.reachedTable && missed
	return a
}
