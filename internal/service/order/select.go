package order

import (
	"cmp"
	"context"

	"oneper/internal/service/activity"
	"oneper/internal/service/clock"
	"oneper/internal/service/table"
)

// Selection is the orders of one activity, or the plain checkouts, or those of them that were placed in a period.
type Selection struct {
	// Activity is nil for the plain checkouts.
	Activity *activity.Activity
	// Since is the period's first instant, and Until the first after it. Zero leaves that end open.
	Since, Until clock.Instant
	// Unsorted gives up the order by age. A page then takes about one query, and not one for each shard.
	Unsorted bool
}

// Select lists a selection. The newest orders may be missing for a moment.
func (s *Store) Select(ctx context.Context, selection Selection, past string, limit int, take Taker) (next string, err error) {
	page := table.List{Index: table.ByActivity, Partitions: selection.partitions(), Past: afterEveryPosition, Descending: true, Limit: limit}
	if selection.Since != 0 {
		page.Floor = sortable(selection.Since)
	}
	if selection.Until != 0 {
		page.Past = sortable(selection.Until)
	}
	if selection.Unsorted {
		return s.table.ListUnsorted(ctx, page, past, table.Decoding(decode, take))
	}
	page.Past = cmp.Or(past, page.Past)
	return s.table.List(ctx, page, table.Decoding(decode, take))
}

const afterEveryPosition = "~"

func (s Selection) partitions() []string {
	id, shards := "", checkoutShards
	if s.Activity != nil {
		id, shards = s.Activity.ID, indexShards(s.Activity.Lanes)
	}
	partitions := make([]string, shards)
	for shard := range partitions {
		partitions[shard] = activityPartition(id, shard)
	}
	return partitions
}
