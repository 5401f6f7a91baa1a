package faultsim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"oneper/internal/testkit/awscall"
	"oneper/internal/testkit/faults"
)

// forgery is a copy of a clean record to tamper with, and a paid order in it.
type forgery struct {
	*record
	order faults.Item
}

func (f forgery) write(item faults.Item, changes map[string]string) {
	item = maps.Clone(item)
	for name, text := range changes {
		item[name] = faults.Value{S: &text}
	}
	f.journal.Add(f.end, item.Key(), item)
}

// retell changes the last exchange that matches.
func (f forgery) retell(matches func(*exchange) bool, change func(*exchange)) {
	for i, e := range slices.Backward(f.exchanges) {
		if matches(e) {
			changed := *e
			change(&changed)
			f.exchanges[i] = &changed
			return
		}
	}
}

func (f forgery) replay(e *exchange) bool {
	return e.token != nil && e.token.id == f.order.Text("token_id")
}

func cleanRecord(t *testing.T) forgery {
	t.Helper()
	for seed := range uint64(50) {
		result := Run(t, seed, 6)
		for _, w := range slices.Backward(result.record.journal.Writes) {
			last := result.record.journal.At(w.Key, result.record.end)
			if len(result.Violations) == 0 && isLive(last) && last.Number("ticket_number") > 0 && len(last["payments"].L) > 0 {
				return forgery{result.record, last}
			}
		}
	}
	t.Fatal("no seed was clean and had a paid order")
	return forgery{}
}

func TestTheCheckerSeesEachPromiseBroken(t *testing.T) {
	clean := cleanRecord(t)
	for name, c := range map[string]struct {
		want   Promise
		tamper func(forgery)
	}{
		"a token's second order": {OneOrderPerToken, func(f forgery) { f.write(f.order, map[string]string{"sk": "twin", "user_id": "other"}) }},
		"a buyer's second order": {OneOrderPerBuyer, func(f forgery) { f.write(f.order, map[string]string{"sk": "twin", "token_id": "other"}) }},
		"orders beyond the stock": {NoOversell, func(f forgery) {
			for n := range 20 {
				name := strconv.Itoa(1000 + n)
				extra := maps.Clone(f.order)
				extra["ticket_number"] = faults.Value{N: name}
				f.write(extra, map[string]string{"sk": name, "token_id": name, "user_id": name})
			}
		}},
		"a draw that nobody holds": {NoLostUnit, func(f forgery) {
			key := itemKey("lane#%s#%d", f.order.Text("activity_id"), f.order.Number("ticket_lane"))
			lane := maps.Clone(f.journal.At(key, f.end))
			lane["drawn"] = faults.Value{N: fmt.Sprint(lane.Number("drawn") + 1)}
			f.write(lane, nil)
		}},
		"a replay that is refused": {TrueAnswers, func(f forgery) {
			f.retell(f.replay, func(e *exchange) { e.status, e.answer = http.StatusGone, answer{Code: "token_expired"} })
		}},
		"a replay that is out of date": {TrueAnswers, func(f forgery) {
			f.retell(f.replay, func(e *exchange) { e.answer.Status, e.answer.Version, e.answer.Payments = "pending", 1, nil })
		}},
		"a deleted order": {NothingLost, func(f forgery) { f.journal.Add(f.end, f.order.Key(), nil) }},
		"a payment that is not stored": {NothingLost, func(f forgery) {
			f.retell(f.replay, func(e *exchange) {
				e.token, e.route, e.target, e.body = nil, routePay, e.answer.SN, object{"payment_id": "unheard of"}
			})
		}},
		"one payment on two orders": {Money, func(f forgery) {
			twin := map[string]string{"sk": "twin", "token_id": "other", "user_id": "other"}
			f.write(f.order, twin)
			f.write(f.order, twin)
		}},
		"refunds above their payment": {Money, func(f forgery) {
			order, p := maps.Clone(f.order), maps.Clone(f.order["payments"].L[0].M)
			p["refunds"] = faults.Value{L: []faults.Value{{M: faults.Item{"total_amount": {S: new("99.00")}}}}}
			order["payments"] = faults.Value{L: []faults.Value{{M: p}}}
			f.write(order, nil)
		}},
		"a conflict with nothing": {TrueAnswers, func(f forgery) {
			f.retell(f.replay, func(e *exchange) {
				e.token, e.route, e.target, e.body = nil, routePay, e.answer.SN, object{"payment_id": "unheard of"}
				e.status, e.answer.Code = http.StatusConflict, "payment_conflict"
			})
		}},
		"a pay_by that nobody moved": {Lifecycle, func(f forgery) {
			order := maps.Clone(f.order)
			order["pay_by"] = faults.Value{N: "1"}
			f.write(order, nil)
		}},
		"a pay_by that lands after a later one was answered": {LastEditStands, func(f forgery) {
			for i, status := range []int{0, http.StatusOK} {
				start := f.end.Add(time.Duration(i-2) * time.Second)
				f.exchanges = append(f.exchanges, &exchange{
					route: routePatchOrder, target: f.order.Key().SK, body: object{"pay_by": time.UnixMilli(int64(1 + i))},
					start: start, end: start.Add(time.Millisecond), status: status,
				})
			}
			order := maps.Clone(f.order)
			f.write(order, map[string]string{"status": "pending"})
			order["pay_by"] = faults.Value{N: "1"}
			f.write(order, map[string]string{"status": "pending"})
		}},
		"a pause that comes back": {LastEditStands, func(f forgery) {
			activity := maps.Clone(f.journal.At(activityKey(f.order.Text("activity_id")), f.end))
			activity["paused"] = faults.Value{BOOL: new(true)}
			f.write(activity, nil)
		}},
		"an order for more than was asked": {AsOrdered, func(f forgery) {
			order := maps.Clone(f.order)
			order["items"] = faults.Value{L: []faults.Value{{M: faults.Item{"quantity": {N: "2"}}}}}
			f.write(order, map[string]string{"sk": "twin"})
		}},
		"a write-off that nobody asked for": {LastEditStands, func(f forgery) {
			id := f.order.Text("activity_id")
			lane := maps.Clone(f.journal.At(itemKey("lane#%s#%d", id, f.order.Number("ticket_lane")), f.end))
			lane["written_off"] = faults.Value{N: "1000"}
			f.write(lane, nil)
			f.write(f.journal.At(activityKey(id), f.end), nil)
		}},
		"no answer after the faults have ended": {Recovery, func(f forgery) { f.retell(f.replay, func(e *exchange) { e.status = 0 }) }},
	} {
		if violations := clean.checkAfter(c.tamper); !slices.ContainsFunc(violations, func(v Violation) bool { return v.Promise == c.want }) {
			t.Errorf("%s: got %v, want %s", name, violations, c.want)
		}
	}
}

// checkAfter checks a copy of the record that has been tampered with.
func (f forgery) checkAfter(tamper func(forgery)) []Violation {
	copied := *f.record
	copied.exchanges, copied.journal = slices.Clone(copied.exchanges), faults.Journal{}
	for _, w := range f.journal.Writes {
		copied.journal.Add(w.At, w.Key, w.New)
	}
	tamper(forgery{&copied, f.order})
	return check(&copied)
}

// lastUnitOfAQueue returns a clean record, and the order of an entry that got the only unit on sale.
func lastUnitOfAQueue(t *testing.T) forgery {
	t.Helper()
	for seed := range uint64(300) {
		s := newScenario(seed, 6)
		if !s.queue().queued() || !s.plain {
			continue
		}
		result := Run(t, seed, 6)
		c, g := checker{record: result.record}, goods{activity: s.queue().id}
		for _, w := range c.journal.Writes {
			turn, byWorker := c.turns[w.New.Text("placed_by")]
			if byWorker && len(result.Violations) == 0 && c.onSale(g, turn.picked, turn.picked.Add(s.profile.Skew), turn.began) == 1 {
				return forgery{result.record, w.New}
			}
		}
	}
	t.Fatal("no seed was clean and had such an order")
	return forgery{}
}

func TestTheCheckerSeesAQueueJumpAndNoneWithinTheMargin(t *testing.T) {
	clean := lastUnitOfAQueue(t)
	c := checker{record: clean.record, entries: entryKeys(&clean.journal)}
	visible := c.visibleFrom(clean.turns[clean.order.Text("placed_by")])
	for name, rival := range map[string]struct {
		place   string
		written time.Time
		jumped  bool
	}{
		"an entry that was ahead in time":  {"0", visible, true},
		"an entry that was ahead too late": {"0", visible.Add(time.Nanosecond), false},
		"an entry that was behind":         {"2", visible, false},
	} {
		violations := clean.checkAfter(func(f forgery) {
			entry := maps.Clone(c.servedState(f.order))
			maps.Copy(entry, awscall.Texts("sk", "rival", "user_id", "rival", "place", rival.place))
			f.journal.Add(rival.written, entry.Key(), entry)
		})
		jumped := slices.ContainsFunc(violations, func(v Violation) bool {
			return v.Promise == FairQueue && strings.Contains(v.Detail, clean.order.Text("order_sn")+" jumped the queue")
		})
		if jumped != rival.jumped {
			t.Errorf("%s: got %v, want a queue-jump: %t", name, violations, rival.jumped)
		}
	}
}
