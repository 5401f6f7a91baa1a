package table_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"oneper/internal/service/table"
)

// listed is a thing with a place in an index.
type listed struct {
	thing
	Partition string `dynamodbav:"activity_pk"`
	Position  string `dynamodbav:"activity_sk"`
}

func TestPagesOfUnevenPartitionsGiveEachItemOnceAndInOrder(t *testing.T) {
	withTable(t, func(t *testing.T, store *table.Table) {
		dice, partitions := rand.New(rand.NewPCG(1, 0)), []string{"busy", "quiet", "quieter", "empty"}
		var positions []string
		for i := range 80 {
			positions = append(positions, fmt.Sprintf("%03d", i))
			if _, err := store.Create(t.Context(), listed{thingAt(i, 1), partitions[max(dice.IntN(12)-9, 0)], positions[i]}); err != nil {
				t.Fatal(err)
			}
		}
		for _, limit := range []int{3, 30, 80, 1000} {
			for _, descending := range []bool{false, true} {
				got := readAll(t, store, table.List{Index: table.ByActivity, Partitions: partitions, Descending: descending, Limit: limit}, dice)
				if descending {
					slices.Reverse(got)
				}
				if !slices.Equal(got, positions) {
					t.Errorf("pages of %d, descending %t: got %v", limit, descending, got)
				}
			}
		}
	})
}

func TestUnsortedPagesGiveEachItemOnce(t *testing.T) {
	withTable(t, func(t *testing.T, store *table.Table) {
		// There are more partitions than one page looks at, and most are empty.
		partitions := make([]string, 230)
		for i := range partitions {
			partitions[i] = fmt.Sprint("shard-", i)
		}
		var positions []string
		for i, partition := range []int{0, 0, 0, 1, 1, 2, 99, 100, 229, 229} {
			positions = append(positions, fmt.Sprint(i))
			if _, err := store.Create(t.Context(), listed{thingAt(i, 1), partitions[partition], positions[i]}); err != nil {
				t.Fatal(err)
			}
		}
		// A page that fills up just where a partition ends takes nothing of the next.
		for _, c := range []struct{ limit, room int }{{2, 10}, {1000, 3}, {1000, 10}} {
			list := table.List{Index: table.ByActivity, Partitions: partitions, Limit: c.limit}
			var got []string
			for from, more := "", true; more; more = from != "" {
				room := c.room
				var err error
				from, err = store.ListUnsorted(t.Context(), list, from, func(items []table.Item) (int, error) {
					taken := min(room, len(items))
					room -= taken
					for _, item := range items[:taken] {
						got = append(got, item.Text(list.Index.SK))
					}
					return taken, nil
				})
				if err != nil {
					t.Fatal(err)
				}
			}
			if !slices.Equal(got, positions) {
				t.Errorf("%+v: got %v", c, got)
			}
		}
	})
}

// readAll follows a list to its end. Half the time it has room for only part of a page.
func readAll(t *testing.T, store *table.Table, list table.List, dice *rand.Rand) (positions []string) {
	take := func(items []table.Item) (int, error) {
		taken := min(len(items), 1+dice.IntN(2*len(items)))
		for _, item := range items[:taken] {
			positions = append(positions, item.Text(list.Index.SK))
		}
		return taken, nil
	}
	for {
		next, err := store.List(t.Context(), list, take)
		if err != nil {
			t.Fatal(err)
		}
		if next == "" {
			return positions
		}
		list.Past = next
	}
}

func TestDifferentPartsNeverJoinToOneKey(t *testing.T) {
	awkward := []string{"", "a", "#", "a#", "#a", "%23", "%", " ", "+", "鞋"}
	seen := map[string][]string{}
	for _, first := range awkward {
		for _, second := range awkward {
			for _, parts := range [][]string{{first, second}, {first, second, "a"}} {
				if other, taken := seen[table.Join(parts...)]; taken {
					t.Errorf("%q and %q give one key", parts, other)
				}
				seen[table.Join(parts...)] = parts
			}
		}
	}
}
