package cli_test

import (
	"maps"
	"strings"
	"testing"
)

func (a *awsAccount) wantChanges(want string) {
	a.t.Helper()
	if got := strings.Join(a.changes, ", "); got != want {
		a.t.Errorf("the changes were %q, want %q", got, want)
	}
	a.changes = nil
}

func TestWarmShowsTheBillAndWaitsForAYes(t *testing.T) {
	a := newAWSAccount(t)
	for _, typed := range []string{"", "\n", "no\n"} {
		out := a.run(1, typed, "warm drop")
		bill, _, _ := strings.Cut(out, "[y/N]")
		wantPhrases(t, bill, "table write units 4000 16000 7.80", "OrdersFunction instances 0 260 0.00 0.78", "To be billed 23.40 2.28")
	}
	a.run(1, "y\n", "warm drop --check --yes")
	a.wantChanges("")

	wantPhrases(t, a.run(0, "y\n", "warm drop"), "Ready", "--release")
	a.wantChanges("UpdateTable, PUT shop-tokens:live, PUT shop-orders:live")
	for index, want := range map[string]int64{"": 16000, "by_activity": 16000, "due": 16000, "refunds": 4000} {
		if got := a.warm[index].WriteUnitsPerSecond; got != want {
			t.Errorf("index %q has %d write units, want %d", index, got, want)
		}
	}
	if want := map[string]int64{"shop-tokens:live": 500, "shop-orders:live": 260}; !maps.Equal(a.provisioned, want) {
		t.Errorf("provisioned %v, want %v", a.provisioned, want)
	}

	wantPhrases(t, a.run(0, "", "warm drop"), "To be billed 0.00 0.00")
	a.run(0, "", "warm drop --check")
	a.wantChanges("")
}

func TestWarmBuysNoMoreThanTheBillThatWasAccepted(t *testing.T) {
	a := newAWSAccount(t)
	a.provisioned["shop-tokens:live"] = 500
	released := yesAfter(func() { a.run(0, "", "warm --release") })
	wantPhrases(t, a.runReading(4, released, "warm drop"), "23.40 USD once and 0.78 USD an hour", "TokensFunction instances fell from 500 to 0")
	a.wantChanges("DELETE shop-tokens:live")
}

func TestWarmLeavesWhatSomeoneElseRaisedWhileItAsked(t *testing.T) {
	a := newAWSAccount(t)
	raised := yesAfter(func() { a.run(0, "", "warm drop --yes") })
	a.runReading(0, raised, "warm drop --peak 1000")
	a.wantChanges("UpdateTable, PUT shop-tokens:live, PUT shop-orders:live")
}

func TestWarmTakesTheRegionsDefaultForAQuotaThatTheAccountHasNotChanged(t *testing.T) {
	a := newAWSAccount(t)
	a.defaults[gatewayQuota] = 2500
	wantPhrases(t, a.run(1, "", "warm drop --yes"), "API Gateway requests a second is 2500:")
	a.wantChanges("")

	a.quotas[gatewayQuota] = `{"Value":20000}`
	a.quotas[writeQuota] = `{}`
	a.run(0, "", "warm drop --yes")
}

func TestWarmSaysWhyAQuotaHasNoValue(t *testing.T) {
	a := newAWSAccount(t)
	a.quotas[writeQuota] = `{"ErrorReason":{"ErrorCode":"DEPENDENCY_ACCESS_DENIED_ERROR","ErrorMessage":"may not call DescribeLimits"}}`
	wantPhrases(t, a.run(1, "", "warm drop --yes"), "DynamoDB write units", "DEPENDENCY_ACCESS_DENIED_ERROR", "may not call DescribeLimits")

	delete(a.quotas, writeQuota)
	delete(a.defaults, writeQuota)
	wantPhrases(t, a.run(1, "", "warm drop --yes"), "DynamoDB write units", "no value")
	a.wantChanges("")
}

func TestWarmLowersNothing(t *testing.T) {
	a := newAWSAccount(t)
	a.warm[""].WriteUnitsPerSecond, a.provisioned["shop-tokens:live"] = 30000, 700
	a.run(0, "", "warm drop --yes")
	a.wantChanges("UpdateTable, PUT shop-orders:live")
	if got := a.warm[""].WriteUnitsPerSecond; got != 30000 {
		t.Errorf("the table was left with %d write units", got)
	}
}

func TestWarmIsNotReadyWhileAWSIsStillWorking(t *testing.T) {
	a := newAWSAccount(t)
	a.run(0, "", "warm drop --yes")
	a.warm["due"].Status = "UPDATING"
	wantPhrases(t, a.run(1, "", "warm drop --check"), "due index write units 16000 16000 0.00 0.00 rising")
}

func TestWarmNamesEveryObstacleAndChangesNothing(t *testing.T) {
	a := newAWSAccount(t)
	a.quotas[lambdaQuota] = `{"Value":10}`
	a.quotas[gatewayQuota] = `{"Value":50000}`
	a.parameters["OrdersReservedConcurrency"] = "100"
	out := a.run(1, "", "warm drop --peak 8000 --yes")
	wantPhrases(t, out, "RushRateLimit=10000", "OrdersReservedConcurrency=1010", "create it again with --peak 8000",
		"executions is 10:", "L-B99A9384 --desired-value 3210", "is 40000:", "L-AB614373 --desired-value 128000")
	if strings.Contains(out, gatewayQuota) {
		t.Errorf("a quota that was raised is still an obstacle:\n%s", out)
	}
	a.wantChanges("")
}

func TestWarmGoesOnWithTooFewLanesOnceTheSaleIsOpen(t *testing.T) {
	a := newAWSAccount(t)
	a.activity = `{"activity_id":"drop","state":"open","unlimited":true,"lanes":1,"peak_orders_per_second":200}`
	wantPhrases(t, a.run(0, "", "warm drop --peak 400 --yes"), "Warning: the activity has 1 lanes and this peak calls for 2")
	a.wantChanges("PUT shop-tokens:live, PUT shop-orders:live")
}

func TestWarmWantsRoomForALargeQueuesWinnersToFetchTheirOrders(t *testing.T) {
	a := newAWSAccount(t)
	a.activity = `{"activity_id":"drop","state":"scheduled","stock":12000,"lanes":5,"peak_orders_per_second":1000,"queue":{}}`
	wantPhrases(t, a.run(1, "", "warm drop --yes"), "fetch 100 orders a second: deploy with LookupRateLimit=500")
	a.wantChanges("")
}

func TestWarmSizesAQueueByItsEntries(t *testing.T) {
	a := newAWSAccount(t)
	a.activity = `{"activity_id":"drop","state":"scheduled","stock":100,"lanes":1,"peak_orders_per_second":1000,"queue":{}}`
	wantPhrases(t, a.run(1, "", "warm drop --peak 2000 --check"), "table write units 4000 6800", "due index write units 4000 16800",
		"by_activity index write units 4000 8800",
		"POST /admin/entries is throttled", "sized for 1000 entries a second", "--peak 2000", "not warm enough")
}

func TestWarmNamesTheRoutesThatCannotCarryTheRush(t *testing.T) {
	a := newAWSAccount(t)
	a.parameters["RushOrdersFrom"] = "backend"
	wantPhrases(t, a.run(0, "", "warm drop --yes"),
		"POST /admin/tokens is throttled at 100 requests a second: deploy with RushTokensFrom=backend if your shop will use it",
		"POST /orders is throttled at 100 requests a second: deploy with RushOrdersFrom=browser if")
	if out := a.run(0, "", "warm drop --check --peak 80"); strings.Contains(out, "throttled") {
		t.Errorf("a rush that every route can carry got:\n%s", out)
	}

	a.activity = strings.Replace(a.activity, "{", `{"eligibility":"backend",`, 1)
	wantPhrases(t, a.run(1, "", "warm drop --check"), "only the backend issues this sale's tokens", "RushTokensFrom=backend")
	a.parameters["RushTokensFrom"] = "backend"
	if out := a.run(0, "", "warm drop --check"); strings.Contains(out, "/tokens") {
		t.Errorf("a route that this sale refuses was named:\n%s", out)
	}
}

func TestWarmCountsUnitsAndVariants(t *testing.T) {
	a := newAWSAccount(t)
	withVariants := func(n int) string {
		variants := strings.Repeat(`,{"variant_id":"other","stock":0}`, n-1)
		return `{"state":"scheduled","stock":6000,"lanes":10,"peak_orders_per_second":2000,"max_quantity":4,"variants":[{"variant_id":"hot","stock":6000}` + variants + `]}`
	}
	a.activity = withVariants(3)
	wantPhrases(t, a.run(1, "", "warm drop --check"), "2000 orders a second", "this sale allows 3", "table write units 4000 16000")
	wantPhrases(t, a.run(1, "", "warm drop --check --peak 2000 --units-per-order 4 --variants-per-order 2"),
		"1500 orders a second", "table write units 4000 16500", "due index write units 4000 12000", "create it again with --peak 3000")
	wantPhrases(t, a.run(2, "", "warm drop --units-per-order 5"), "--units-per-order is 5", "at most 4")
	wantPhrases(t, a.run(2, "", "warm drop --peak 10 --units-per-order 4 --variants-per-order 4"), "--variants-per-order is 4", "at most 3")
	wantPhrases(t, a.run(2, "", "warm drop --units-per-order 2 --variants-per-order 2"), "needs --peak")

	a.activity = withVariants(100)
	wantPhrases(t, a.run(1, "", "warm drop --check"), `each is sized for 800 orders a second, and "hot"`)

	a.activity = `{"state":"sold_out","stock":0,"lanes":10,"peak_orders_per_second":2000}`
	wantPhrases(t, a.run(1, "", "warm drop --check"), "table write units 4000 4000")
	a.wantChanges("")
}

func TestWarmReportsInstancesThatFailToStart(t *testing.T) {
	a := newAWSAccount(t)
	a.failing = "FUNCTION_ERROR_INIT_FAILURE"
	wantPhrases(t, a.run(1, "", "warm drop --yes"), "shop-tokens failed to start (FUNCTION_ERROR_INIT_FAILURE)")
}

func TestWarmReleaseReturnsToTheStacksParameters(t *testing.T) {
	a := newAWSAccount(t)
	a.run(0, "", "warm --release")
	a.wantChanges("")

	a.parameters["OrdersProvisionedConcurrency"] = "5"
	a.run(0, "", "warm drop --yes")
	a.run(0, "", "warm --release")
	if want := map[string]int64{"shop-orders:live": 5}; !maps.Equal(a.provisioned, want) {
		t.Errorf("provisioned %v, want %v", a.provisioned, want)
	}
}

func TestWarmRefusesBadArguments(t *testing.T) {
	a := newAWSAccount(t)
	wantPhrases(t, a.run(2, "", "warm"), "ID is missing")
	wantPhrases(t, a.run(2, "", "warm drop --peak 0"), "peak must be from 1")
	wantPhrases(t, a.run(2, "", "warm drop --release"), "unexpected argument")
	delete(a.parameters, "RushRateLimit")
	wantPhrases(t, a.run(1, "", "warm drop"), "RushRateLimit")
	a.wantChanges("")
}
