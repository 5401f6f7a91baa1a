package main

import "slices"

// mutant is one deliberate mistake: in the file, old becomes new.
type mutant struct {
	name, file, old, new string
	// killer is the test that catches what the simulation cannot, or only by luck.
	// It is a scenario, unless it starts with one of the service's packages, as in "stock.TestName".
	killer string
}

const (
	lockFile     = "internal/service/lock/lock.go"
	holdFile     = "internal/service/lock/hold.go"
	drawFile     = "internal/service/stock/draw.go"
	countsFile   = "internal/service/stock/counts.go"
	laneFile     = "internal/service/stock/lane.go"
	slotFile     = "internal/service/order/slot.go"
	giveBackFile = "internal/service/stock/giveback.go"
	placeFile    = "internal/service/checkout/place.go"
	settleFile   = "internal/service/settle/settle.go"
	orderFile    = "internal/service/order/order.go"
	paymentFile  = "internal/service/order/payment.go"
	clientFile   = "internal/service/table/client.go"
	readFile     = "internal/service/table/read.go"
	writeFile    = "internal/service/table/write.go"
	poolFile     = "internal/service/activity/pool.go"
	termsFile    = "internal/service/activity/store.go"
	checkoutFile = "internal/service/checkout/checkout.go"
	fenceFile    = "internal/service/order/fence.go"
	plainFile    = "internal/service/checkout/plain.go"
	claimFile    = "internal/service/order/claim.go"
	refundFile   = "internal/service/order/refund.go"
	listFile     = "internal/service/roster/edit.go"
	sweepFile    = "internal/service/sweep/sweep.go"

	ownerOnly    = `"lock_owner = :owner"`
	takeClaim    = `first, err := s.claim(ctx, report)`
	recordReport = `s.Change(ctx, report.OrderSN, report.transition(now))`
)

var mutants = slices.Concat(orderMutants, unitMutants, replacementMutants, stockMutants, queueMutants, erasureMutants)

// orderMutants break placing, settling, paying and editing.
var orderMutants = []mutant{
	{name: "lock: taken over an order", file: lockFile, old: `ifFree = noOrder + " AND (`, new: `ifFree = "(`},
	{name: "lock: taken from a live lease", file: lockFile, old: `If: ifFree`, new: `If: noOrder`, killer: "TestOneSweepRunsAtATime"},
	{name: "lock: an empty slot is not free", file: lockFile, old: `attribute_not_exists(lock_owner) OR `, new: ``},
	{name: "lock: a passed lease is not free", file: lockFile, old: ` OR lease_until <= :now`, new: ``},
	{name: "lock: another's owner is adopted", file: lockFile, old: `slices.Contains(sent, holder)`, new: `slices.Contains(sent, holder) || holder != ""`},
	{name: "lock: every send has the same owner", file: lockFile, old: `sent = append(sent, owner)`, new: `sent = append(sent, owner); owner = sent[0]`, killer: "TestALateLockWriteCannotRestoreARevokedLock"},
	{name: "lock: the SDK sends it again", file: clientFile, old: `o.Retryer = aws.NopRetryer{}`, new: `_ = aws.NopRetryer{}`, killer: "TestALateLockWriteCannotRestoreARevokedLock"},
	{name: "release: whoever owns the lock", file: lockFile, old: `Key: key, If: ifOwner`, new: `Key: key, If: noOrder`, killer: "TestALateReleaseLeavesTheNextHoldersLock"},
	{name: "release: even if there is an order", file: lockFile, old: `Key: key, If: ifOwner`, new: `Key: key, If: ` + ownerOnly, killer: "TestNoLockWriteTouchesAnOrderEvenIfItNamesTheOwner"},
	{name: "release: no condition", file: lockFile, old: `Key: key, If: ifOwner, Values: table.Values{":owner": owner}`, new: `Key: key`},
	{name: "renew: whoever owns the lock", file: holdFile, old: `If: ifOwner`, new: `If: noOrder`, killer: "TestAHeartbeatKeepsALeaseAndItsLossStopsTheWork"},
	{name: "renew: even if there is an order", file: holdFile, old: `If: ifOwner`, new: `If: ` + ownerOnly, killer: "TestNoLockWriteTouchesAnOrderEvenIfItNamesTheOwner"},

	{name: "draw: no condition", file: drawFile, old: `If:     fmt.Sprintf(ifRoom, counter.drawn(), ":ceiling_less_units"),`, new: `If: fmt.Sprint(),`},
	{name: "draw: one past the ceiling", file: drawFile, old: `ceiling - int64(next.units),`, new: `ceiling - int64(next.units) + 1,`},
	{name: "draw: a new lane has no room", file: drawFile, old: `attribute_not_exists(%[1]s) OR `, new: ``},
	{name: "draw: a used lane has no room", file: drawFile, old: ` OR %[1]s <= %[2]s`, new: ` OR %[1]s <= %[2]s AND %[1]s > %[2]s`},
	{name: "draw: sent though it is above the ceiling", file: drawFile, old: `if ceiling < int64(next.units) {`, new: `if false {`, killer: "TestANewLaneRefusesARunAboveItsCeiling"},
	{name: "draw: a refused one takes another's ticket", file: drawFile, old: `last.Owner != owner`, new: `last.Owner == ""`},
	{name: "draw: a refused one overlooks its own ticket", file: drawFile, old: `item = failed.Current`, new: `item = failed.Current; delete(item, "drawn_by")`, killer: "TestAReplyIsLostAndTheWriteSentAgain"},
	{name: "draw: busy is sold out", file: drawFile, old: "!= nil {\n\t\t\t\treturn nil, err", new: "!= nil {\n\t\t\t\treturn nil, shortage(next.Pool, false)"},
	{name: "draw: the ceiling rounds up", file: poolFile, old: `position < released%lanes`, new: `position <= released%lanes`},
	{name: "draw: the ceiling leaves out returns", file: countsFile, old: ` + c[Counter{pool.Number, lane}].Returned`, new: ``},
	{name: "draw: a release counts before its time", file: poolFile, old: `release.At <= now {`, new: `release.At <= now || release.Stock < 100 {`},

	{name: "commit: whoever owns the lock", file: lockFile, old: `Item: order, If: ifOwner`, new: `Item: order, If: noOrder`},
	{name: "commit: even if there is an order", file: lockFile, old: `Item: order, If: ifOwner`, new: `Item: order, If: ` + ownerOnly, killer: "TestNoLockWriteTouchesAnOrderEvenIfItNamesTheOwner"},
	{name: "commit: no condition", file: lockFile, old: `Item: order, If: ifOwner, Values: table.Values{":owner": owner}`, new: `Item: order`},
	{name: "commit: a failure counts as success", file: slotFile, old: `o.Record()); err != nil {`, new: `o.Record()); err != nil && table.AsConditionFailed(err) == nil {`},
	{name: "commit: a failure does not read the slot", file: slotFile, old: "was lost.\n\t\treturn SlotAfter(err)", new: "was lost.\n\t\treturn Slot{}, err", killer: "TestAReplyIsLostAndTheWriteSentAgain"},

	{name: "answer: sold out whatever the release found", file: placeFile, old: `return released, releaseErr`, new: `_, _ = released, releaseErr; return order.Slot{}, err`, killer: "TestSoldOutWaitsForTheRelease"},
	{name: "answer: a refusal walks no rounds", file: placeFile, old: `return s.walk(ctx, at)`, new: `if at.refusal != nil && at.activity != nil { return nil, false, at.refusal }; return s.walk(ctx, at)`},
	{name: "answer: a refusal overlooks a lock", file: placeFile, old: `case slot.Lock == nil && at.refusal != nil:`, new: `case at.refusal != nil:`},
	{name: "answer: a refusal leaves a passed lease unrevoked", file: placeFile, old: `slot, err = slot.Release(ctx, s.Locks, sn, slot.Lock.Owner)`, new: `slot.Lock = nil`},
	{name: "answer: already ordered, from a cache", file: placeFile, old: `if known.closed && `, new: `if filled && !known.closed { return nil, false, &problem.Error{Code: problem.AlreadyOrdered, OrderSN: sn} }; if known.closed && `},
	{name: "rounds: a live order leads on to the next", file: placeFile, old: `case o.Live():`, new: `case false:`},
	{name: "rounds: the walk ends at the activity's last", file: placeFile, old: `sn := at.sn(at.round)`, new: `if problem.Is(at.refusal, problem.TooManyRounds) { return nil, false, at.refusal }; sn := at.sn(at.round)`, killer: "TestAGroupsLiveOrderIsFoundPastAnActivitysLastRound"},
	{name: "rounds: the token's own closed order is skipped", file: placeFile, old: ` && !at.origin().same(known.origin)`, new: ``},

	{name: "settle: by owner and not by ticket", file: settleFile, old: `!slot.Order.Lists(ticket)`, new: `slot.Order.PlacedBy != d.Owner && (slot.Order.Successor == nil || slot.Order.Successor.PlacedBy != d.Owner)`},
	{name: "settle: any order holds the ticket", file: settleFile, old: ` || !slot.Order.Lists(ticket)`, new: ``},
	{name: "settle: no order holds the ticket", file: settleFile, old: `!slot.Order.Lists(ticket)`, new: `true`},
	{name: "settle: a locked slot can never commit", file: settleFile, old: `if slot.Lock != nil && slot.Lock.Owner == d.Owner {`, new: `if false {`},
	{name: "settle: a passed lease can never commit", file: settleFile, old: `slot.Lock.Owner == d.Owner {`, new: `slot.Lock.Owner == d.Owner && s.Clock.Now() < slot.Lock.LeaseUntil {`},
	{name: "settle: waits for another owner's lock", file: settleFile, old: ` && slot.Lock.Owner == d.Owner {`, new: ` {`},
	{name: "settle: no second look after revoking", file: settleFile, old: `if s.Clock.Now() >= d.revokeAt {`, new: `if s.Clock.Now() >= d.revokeAt { open, w.unheld = open[:len(open)-1], append(w.unheld, d.Tickets...)`, killer: "TestACommitThatBeatsTheRevocationKeepsItsTicket"},
	{name: "settle: never revokes", file: settleFile, old: `s.Clock.Now() >= d.revokeAt`, new: `false`},
	{name: "settle: revokes at once", file: settleFile, old: `s.Clock.Now() >= d.revokeAt`, new: `true`, killer: "TestTheSettlerLeavesAFreshAttemptAlone"},
	{name: "settle: reads slots that may be stale", file: readFile, old: `t.batchGet(ctx, batch, true, found)`, new: `t.batchGet(ctx, batch, false, found)`},
	{name: "settle: an unread slot is an empty one", file: readFile, old: `if len(left) > 0 {`, new: `if false {`},
	{name: "settle: any lane record is a draw", file: laneFile, old: ` || draw.Tickets[0].Number <= draw.Tickets[0].ticketsIn(before)`, new: ``, killer: "TestTheSettlerDoesNotRelyOnTheStreamsFilter"},
	{name: "settle: a live order's ticket goes back", file: settleFile, old: `if o.Live() {`, new: `if false {`, killer: "TestTheSettlerDoesNotRelyOnTheStreamsFilter"},
	{name: "settle: a closed order's ticket stays", file: settleFile, old: `if o.Live() {`, new: `if true {`},
	{name: "settle: a ticket goes back each time", file: giveBackFile, old: `, If: ifUnmarked`, new: ``},

	{name: "pay: whatever version is stored", file: writeFile, old: `, If: "version = :seen", Values: Values{":seen": seen}`, new: ``},
	{name: "pay: the same payment again", file: paymentFile, old: `recorded != nil {`, new: `false {`},
	{name: "pay: a closed order", file: paymentFile, old: `case !o.Live():`, new: `case false:`},
	{name: "pay: a paid order", file: paymentFile, old: `case o.Status == Paid:`, new: `case false:`},
	{name: "pay: any amount", file: paymentFile, old: `case amount != o.Money:`, new: `case false:`},
	{name: "expire: a paid order", file: orderFile, old: `o.Status != Pending || now <= o.PayBy`, new: `now <= o.PayBy`, killer: "TestARaceWithExpiryHasOneWinner"},
	{name: "expire: before pay_by", file: orderFile, old: `o.Status != Pending || now <= o.PayBy`, new: `o.Status != Pending`, killer: "TestAnOrderDecidesItsOwnExpiry"},
	{name: "cancel: a paid order, without a refund", file: orderFile, old: `o.Status == Paid && !c.Refund`, new: `false`},
	{name: "cancel: a closed order", file: orderFile, old: `case !o.Live():`, new: `case false:`},
	{name: "checkout: put over an order", file: fenceFile, old: `"attribute_not_exists(order_sn) AND (`, new: `"(`},
	{name: "checkout: a refusal writes no fence", file: plainFile, old: `filled || problem.Is(at.refusal, problem.TooManyRounds)`, new: `filled || problem.IsRefusal(at.refusal)`},
	{name: "checkout: the fence lets its own token through", file: fenceFile, old: `fenced_until < :expiry`, new: `fenced_until <= :expiry`, killer: "TestNoLateWriteMakesAnOrderOnceItsTokenWasCalledExpired"},
	{name: "checkout: the fence stops later tokens too", file: fenceFile, old: `fenced_until < :expiry`, new: `fenced_until = :expiry AND fenced_until <> :expiry`},
	{name: "checkout: a duplicate is told that it made the order", file: plainFile, old: `at.owner = chance.ID()`, new: `at.owner = at.token.ID + chance.ID()[:0]`},

	{name: "create: over an item that exists", file: writeFile, old: `, If: "attribute_not_exists(pk)"`, new: ``},
	{name: "format: an update touches a later one", file: writeFile, old: `#format <= :newest"`, new: `#format <= :newest OR #format > :newest"`, killer: "TestAnUpdateRaisesAFormatAndNeverTouchesALaterOne"},
	{name: "format: an update never raises it", file: writeFile, old: `if u.Header.Format > 1 {`, new: `if false {`, killer: "TestAnUpdateRaisesAFormatAndNeverTouchesALaterOne"},
	{name: "format: an update lowers it", file: writeFile, old: `if_not_exists(#format, :format)`, new: `:format`, killer: "TestAnUpdateRaisesAFormatAndNeverTouchesALaterOne"},

	{name: "claim: none is made", file: claimFile, old: takeClaim, new: `first := report`},
	{name: "claim: made before the order is read", file: claimFile, old: `trial, err := s.Get(`, new: `_, _ = s.claim(ctx, report); trial, err := s.Get(`},
	{name: "claim: asked about a payment that the order has", file: claimFile, old: `!changed || err != nil {`, new: `changed && false || err != nil {`, killer: "TestAPaymentThatItsOrderHasIsAlwaysARepeat"},
	{name: "claim: made after the payment is recorded", file: claimFile, old: takeClaim, new: `_, _ = ` + recordReport + `; ` + takeClaim},
	{name: "claim: deleted when the payment is not recorded", file: claimFile, old: `return ` + recordReport, new: `o, err := ` + recordReport + `; if err != nil { _ = s.table.Delete(ctx, table.Delete{Key: report.Key}) }; return o, err`, killer: "TestAConflictFirstCompletesTheReportThatDied"},
	{name: "claim: a conflict leaves the first report unrecorded", file: claimFile, old: `if first != report {`, new: `if false {`},
	{name: "claim: a conflict though the first report could not be recorded", file: claimFile, old: `err != nil && !problem.IsRefusal(err) {`, new: `false && !problem.IsRefusal(err) {`, killer: "TestNoConflictIsAnsweredUntilTheFirstReportIsStored"},
	{name: "claim: another order's counts as one's own", file: claimFile, old: `if first.OrderSN != report.OrderSN {`, new: `if false {`},
	{name: "claim: another amount is a repeat", file: paymentFile, old: `if recorded.Money != amount {`, new: `if false {`},

	{name: "refund: more than is left", file: refundFile, old: `case amount.Exceeds(left):`, new: `case false:`},
	{name: "refund: again, of a payment that has gone back", file: refundFile, old: `case p.Status == Refunded:`, new: `case false:`, killer: "TestOnePaymentAppliesAndTheOthersAreDueARefund"},
	{name: "refund: of a paid order, without an amount", file: refundFile, old: `case p.Status == Applied && reported == "":`, new: `case false:`, killer: "TestOnePaymentAppliesAndTheOthersAreDueARefund"},
	{name: "refund: another amount is a repeat", file: refundFile, old: ` || otherAmount {`, new: ` || otherAmount && false {`},
	{name: "refund: another payment's is a repeat", file: refundFile, old: `payment.ID != report.PaymentID || `, new: ``, killer: "TestARefundIDMeansOneAmountOfOnePayment"},
	{name: "refund: a failed one still counts", file: refundFile, old: "if refund.FailedAt == 0 {\n\t\t\tsum", new: "if true {\n\t\t\tsum"},
	{name: "refund: a failure is a repeat", file: refundFile, old: ` && (!report.Failed || refunds[position].FailedAt != 0):`, new: `:`},
	{name: "refund: a failure that comes first is dropped", file: refundFile, old: `case report.Failed:`, new: `case report.Failed: return false, nil; case false:`},

	{name: "pay_by: moved in a closed order", file: orderFile, old: `case o.Status != Pending:`, new: `case false:`},
	{name: "pay_by: asking for the same stops no late write", file: orderFile, old: `o.Status != Pending || o.Version != firstVersion`, new: `true`, killer: "TestALatePayByCannotUndoALaterOneThatChangedNothing"},
	{name: "pay_by: moved into the past", file: orderFile, old: `payBy <= now || `, new: ``, killer: "TestTheShopGivesOneOrderLongerToPay"},
	{name: "hold: looked at once a turn", file: sweepFile, old: "o.ActivityID)\n\t\tif err != nil || hold.on {", new: "o.ActivityID)\n\t\tif err != nil {", killer: "TestAHoldStopsASweepThatIsUnderWay"},
	{name: "hold: believed however long it took to read", file: sweepFile, old: `>= holdDelay {`, new: `>= time.Hour {`, killer: "TestNoOrderExpiresOnTermsThatTookTooLongToRead"},
	{name: "hold: lifting it gives no time", file: sweepFile, old: `o.ResumeAfterHold(hold.liftedAt)`, new: `false`, killer: "TestLiftingAHoldGivesEachOrderItsTimeAgain"},
	{name: "hold: lifting it undoes a later pay_by", file: orderFile, old: ` || o.PayBySetAt > lifted`, new: ``, killer: "TestAnOrderWithAMovedPayByExpiresThen"},
	{name: "sweep: one unread shard stops all", file: sweepFile, old: `if len(backlogs) > 0 {`, new: `if len(backlogs) > 0 && unread == nil {`, killer: "TestOneThrottledShardHoldsUpNoOther"},

	{name: "price: a higher one is taken", file: checkoutFile, old: ` || total.Exceeds(quoted)`, new: ``},
	{name: "price: another currency is taken", file: checkoutFile, old: `quoted.Currency != total.Currency || `, new: ``, killer: "TestAnOrderNeverCostsMoreThanItsTokenSaid"},
	{name: "edit: a list takes an earlier one", file: listFile, old: `edit_number <= :edit"`, new: `edit_number <= :edit OR edit_number > :edit"`},
	{name: "edit: a list does not store its number", file: listFile, old: `m.Edit = edit`, new: `m.Edit = 0`, killer: "TestTheLastAcknowledgedEditOfAListStands"},
	{name: "edit: a buyer who is as asked is not written", file: listFile, old: `s.write(ctx, members, edit)`, new: `s.write(ctx, members[:min(len(members), len(newcomers)+removed)], edit)`, killer: "TestTheLastAcknowledgedEditOfAListStands"},
	{name: "edit: a PATCH that changes nothing is not written", file: termsFile, old: ` && stored.Version != firstVersion`, new: ``, killer: "TestALatePatchCannotUndoALaterOneThatChangedNothing"},
	{name: "edit: a PUT that changes nothing is not written", file: termsFile, old: `return &same, nil`, new: `_ = same; return stored, nil`, killer: "TestALatePutCannotUndoALaterOneThatChangedNothing"},
}
