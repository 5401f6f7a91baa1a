// Package ratelimit limits requests per source address across instances.
//
// Each instance counts for itself, and adds to a shared counter only once it
// has seen a dozen requests from one source within a window. An ordinary buyer
// therefore costs nothing, and a flood a twelfth of a write a request. The
// instance that takes a counter over the limit puts the source on a shared
// list, which the others read once a second.
//
// A counter can miss requests but holds none older than two windows, so a
// source at half the limit cannot reach it.
package ratelimit

import (
	"context"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"oneper/internal/service/cache"
	"oneper/internal/service/clock"
	"oneper/internal/service/table"
)

const (
	window = 3 * time.Second
	batch  = 12
	// suspicious is the count from which a source is looked up in the shared list.
	suspicious = 4

	// trackedSources is more than Lambda sends one instance in a window or two. Every collection of garbage has to walk them.
	trackedSources = 2048
	// maxListed keeps the list within one read unit or so. Further sources are still stopped by their counters.
	maxListed = 200

	// The limiter must not slow orders down when its storage does not answer.
	storageTimeout = 250 * time.Millisecond
	purgeAfter     = time.Hour
)

// The kinds of item. Both are only ever updated, so their shapes are given here.
var (
	counterKind = table.Define[struct {
		Requests int64 `dynamodbav:"requests"`
		PurgeAt  int64 `dynamodbav:"purge_at"`
	}]("rate", 1)
	listKind = table.Define[struct {
		Networks table.StringSet `dynamodbav:"networks"`
		PurgeAt  int64           `dynamodbav:"purge_at"`
	}]("blocked", 1)
)

// Limiter is one instance's view of who is sending too much.
type Limiter struct {
	table     *table.Table
	clock     clock.Clock
	perWindow int64
	sources   cache.Recent[netip.Prefix, *source]
	lists     *cache.Fresh[int64, []table.Item]
}

type source struct {
	mu sync.Mutex
	// seen counts this instance's requests in the current window.
	window, seen int64
	// unshared are the arrival times of requests not yet in a shared counter.
	unshared     []clock.Instant
	blockedUntil clock.Instant
}

// New returns a limiter of perSecond requests. Zero lifts the limit.
func New(t *table.Table, clk clock.Clock, perSecond int) *Limiter {
	return &Limiter{
		table: t.WithoutBreaker(), clock: clk, perWindow: int64(perSecond) * int64(window/time.Second),
		sources: cache.NewRecent[netip.Prefix, *source](trackedSources),
		lists:   cache.NewFresh[int64, []table.Item](2, time.Second, clk),
	}
}

// Wait counts a request and returns how long its source must wait, or zero to
// let it through. When storage fails, only this instance's count is used.
func (l *Limiter) Wait(ctx context.Context, address netip.Addr) time.Duration {
	if l.perWindow == 0 || !address.IsValid() {
		return 0
	}
	network, now := networkOf(address), l.clock.Now()
	current := int64(now) / window.Milliseconds()
	s := l.sources.Ensure(network, func() *source { return new(source) })
	wait, seen, share := s.count(now, current)
	if wait > 0 || seen < min(suspicious, l.perWindow) && !share {
		return wait
	}

	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	offence, listed := l.listedIn(ctx, network, current)
	if !listed && seen <= l.perWindow && (!share || !l.share(ctx, network, current)) {
		return 0
	}
	// The block lasts to the end of the window after the offence.
	return s.block(clock.Instant((offence + 2) * window.Milliseconds())).Sub(now)
}

// networkOf counts IPv6 by /64, which is what one subscriber gets.
func networkOf(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network
}

func (s *source) count(now clock.Instant, current int64) (wait time.Duration, seen int64, share bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now < s.blockedUntil {
		return s.blockedUntil.Sub(now), 0, false
	}
	if s.window != current {
		s.window, s.seen = current, 0
	}
	s.seen++
	for len(s.unshared) > 0 && now.Sub(s.unshared[0]) >= window {
		s.unshared = s.unshared[1:]
	}
	if s.unshared = append(s.unshared, now); len(s.unshared) == batch {
		s.unshared, share = nil, true
	}
	return 0, s.seen, share
}

func (s *source) block(until clock.Instant) clock.Instant {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blockedUntil = max(s.blockedUntil, until)
	return s.blockedUntil
}

// share adds a batch to the source's counter and reports whether it is over the limit.
func (l *Limiter) share(ctx context.Context, network netip.Prefix, current int64) bool {
	purgeAt := l.clock().Add(purgeAfter).Unix()
	counter, err := l.table.Update(ctx, table.Update{
		Header: table.NewHeader(counterKind, table.KeyOf("rate", network.String(), strconv.FormatInt(current, 10))),
		Set:    "purge_at = :purge", Add: "requests :batch", Values: table.Values{":purge": purgeAt, ":batch": batch},
	})
	requests := counter.Number("requests")
	if err != nil || requests <= l.perWindow {
		return false
	}
	if requests-batch <= l.perWindow {
		_, _ = l.table.Update(ctx, table.Update{ // without it, the others learn from the counter
			Header: table.NewHeader(listKind, listKey(current)),
			Set:    "purge_at = :purge", Add: "networks :network",
			If:     "attribute_not_exists(networks) OR size(networks) < :most",
			Values: table.Values{":purge": purgeAt, ":network": table.StringSet{network.String()}, ":most": maxListed},
		})
	}
	return true
}

func listKey(window int64) table.Key { return table.KeyOf("blocked", strconv.FormatInt(window, 10)) }

// listedIn returns the window, this or the last, whose list has the source; otherwise this one and false.
func (l *Limiter) listedIn(ctx context.Context, network netip.Prefix, current int64) (offence int64, listed bool) {
	lists, _ := l.lists.Get(ctx, current, func() ([]table.Item, error) {
		found, _, _ := l.table.BatchGetBestEffort(ctx, []table.Key{listKey(current), listKey(current - 1)})
		return []table.Item{found[listKey(current)], found[listKey(current-1)]}, nil
	})
	for age, list := range lists {
		if list != nil && list.Has("networks", network.String()) {
			return current - int64(age), true
		}
	}
	return current, false
}
