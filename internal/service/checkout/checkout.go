// Package checkout issues order tokens and turns each into at most one order.
package checkout

import (
	"cmp"
	"context"

	"oneper/internal/service/activity"
	"oneper/internal/service/cache"
	"oneper/internal/service/clock"
	"oneper/internal/service/lock"
	"oneper/internal/service/money"
	"oneper/internal/service/order"
	"oneper/internal/service/problem"
	"oneper/internal/service/roster"
	"oneper/internal/service/stock"
	"oneper/internal/service/token"
)

// Stores are what a Service works with.
type Stores struct {
	Activities *activity.Store
	Rosters    *roster.Store
	Stock      *stock.Store
	Orders     *order.Store
	Locks      *lock.Locker
	Signer     *token.Signer
	Clock      clock.Clock
}

// Service is one instance's checkout.
type Service struct {
	Stores
	// filled remembers recent slots that hold an order. No answer comes from
	// it, since a live order may have been cancelled on another instance.
	filled cache.Recent[string, filledSlot]
}

// filledSlot is what an instance last saw of a slot's order.
type filledSlot struct {
	// A closed order never changes in these respects, so a later walk can pass it without reading it.
	closed, replaced bool
	origin
}

// origin is what an order was placed for.
type origin struct{ tokenID, entryID string }

// same reports whether two origins may share only one order. An entry has one
// whichever of its buyer's tokens it was last changed with.
func (o origin) same(other origin) bool {
	return o.tokenID == other.tokenID || o.entryID != "" && o.entryID == other.entryID
}

// rememberedSlots covers the minute or so in which a buyer retries. Every collection of garbage has to walk them.
const rememberedSlots = 2048

// New returns a service with empty caches.
func New(stores Stores) *Service {
	return &Service{Stores: stores, filled: cache.NewRecent[string, filledSlot](rememberedSlots)}
}

// Quote completes a token for an activity with its price, if the buyer may have
// it. It writes nothing, and does not mind whether the sale is open.
func (s *Service) Quote(ctx context.Context, t token.Token) (token.Token, error) {
	a, err := s.Activities.Lookup(ctx, t.ActivityID)
	if err != nil {
		return t, err
	}
	_, total, err := a.Lines(t.Items)
	if err != nil {
		return t, err
	}
	t.Amount, t.Currency, t.TermsVersion = total.Amount, total.Currency, a.Version
	if a.Queue != nil {
		t.IssuedAt = s.Clock().UnixMicro()
	}
	if a.SingleUnits() {
		t.Items = nil
	}
	return t, eligible(ctx, a, t, s.Rosters.Admits)
}

// Vet returns what a token would order under the terms, or why it may not. It minds neither the stock nor whether the sale is open.
func (s *Service) Vet(ctx context.Context, a *activity.Activity, t token.Token) ([]activity.Line, error) {
	lines, _, err := priced(a, t)
	if err := cmp.Or(unexpired(t, s.Clock.Now()), err); err != nil {
		return nil, err
	}
	return lines, eligible(ctx, a, t, s.Rosters.Listed)
}

func unexpired(t token.Token, now clock.Instant) error {
	if now >= t.ExpiresAt {
		return errExpired(t)
	}
	return nil
}

func errExpired(t token.Token) error {
	return problem.New(problem.TokenExpired, "order_token expired at %s without making an order: ask for a new one", t.ExpiresAt)
}

// priced returns the token's lines at today's prices, unless they cost more than it said.
func priced(a *activity.Activity, t token.Token) ([]activity.Line, money.Money, error) {
	lines, total, err := a.Lines(t.Items)
	// A token from the first release names no amount.
	if quoted := t.Total(); err == nil && quoted.Amount != "" && (quoted.Currency != total.Currency || total.Exceeds(quoted)) {
		err = problem.New(problem.PriceChanged, "order_token was issued for %s, and the order would now cost %s: ask for a new one", quoted, total)
	}
	return lines, total, err
}

func eligible(ctx context.Context, a *activity.Activity, t token.Token, listed func(ctx context.Context, activityID, buyer string) (bool, error)) error {
	if a.Eligibility == activity.Backend && !t.ByBackend {
		return problem.New(problem.NotEligible, "only the shop issues tokens for this activity")
	}
	if a.Eligibility != activity.Listed {
		return nil
	}
	if ok, err := listed(ctx, a.ID, t.UserID); ok || err != nil {
		return err
	}
	return problem.New(problem.NotEligible, "the buyer is not on this activity's list")
}
