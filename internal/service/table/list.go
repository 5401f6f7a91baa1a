package table

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	parallelQueries = 16
	// partitionsPerPage bounds the time of an unsorted page, whose queries follow one another.
	partitionsPerPage = 100
)

// List is a page of an index whose entries are spread over several partitions.
type List struct {
	Index      Index
	Partitions []string
	Past       string
	Descending bool
	Limit      int
	// Floor is as in Query.
	Floor string
}

// List reads a page. It hands take the items in batches, read consistently from
// the table. take returns how many of a batch it had room for, and the page
// ends early if that is not all. List returns the Past of the next page, or ""
// after the last.
func (t *Table) List(ctx context.Context, l List, take func([]Item) (taken int, err error)) (next string, err error) {
	next, _, err = t.page(ctx, l, take)
	return next, err
}

// page is List, and also reports whether there is more. If take had room for nothing, next is where the page started.
func (t *Table) page(ctx context.Context, l List, take func([]Item) (taken int, err error)) (next string, more bool, err error) {
	entries, next, err := t.Entries(ctx, l)
	if err != nil {
		return "", false, err
	}
	last := l.Past
	for batch := range slices.Chunk(entries, batchGetLimit) {
		items, err := t.ItemsOf(ctx, l.Index, batch)
		if err != nil {
			return "", false, err
		}
		taken, err := take(items)
		if taken > 0 {
			last = items[taken-1].Text(l.Index.SK)
		}
		if err != nil || taken < len(items) {
			return last, true, err
		}
	}
	return next, next != "", nil
}

// ListUnsorted is List for a reader who can do without the order. It reads one partition after
// another, each from the list's Past, so a page takes about one query and not one for each partition.
// from is "" or what the last page returned: a partition's number, and how far that has been read.
func (t *Table) ListUnsorted(ctx context.Context, whole List, from string, take func([]Item) (taken int, err error)) (next string, err error) {
	number, position, _ := strings.Cut(from, "/")
	first, _ := strconv.Atoi(number) // the first page has none
	room := whole.Limit
	counting := func(items []Item) (int, error) {
		taken, err := take(items)
		room -= taken
		return taken, err
	}
	for i := first; i < len(whole.Partitions); i++ {
		if room == 0 || i == first+partitionsPerPage {
			return strconv.Itoa(i), nil
		}
		part := whole
		part.Partitions, part.Past, part.Limit = whole.Partitions[i:i+1], cmp.Or(position, whole.Past), room
		var more bool
		if position, more, err = t.page(ctx, part, counting); err != nil {
			return "", err
		}
		if more {
			return strconv.Itoa(i) + "/" + position, nil
		}
	}
	return "", nil
}

// Entries returns a page of the index itself, which holds keys only, and the Past of the next page.
func (t *Table) Entries(ctx context.Context, l List) (entries []Item, next string, err error) {
	// One entry more than the page tells whether another page follows.
	for past, more := l.Past, true; more && len(entries) <= l.Limit; {
		var run []Item
		if run, more, err = t.mergedRun(ctx, l, past); err != nil {
			return nil, "", err
		}
		entries = append(entries, run...)
		if more {
			past = run[len(run)-1].Text(l.Index.SK)
		}
	}
	if len(entries) > l.Limit {
		return entries[:l.Limit], entries[l.Limit-1].Text(l.Index.SK), nil
	}
	return entries, "", nil
}

// ItemsOf reads the items behind index entries. The index lags, so it leaves out those that have moved or left.
func (t *Table) ItemsOf(ctx context.Context, index Index, entries []Item) (items []Item, err error) {
	keys := make([]Key, len(entries))
	for i, entry := range entries {
		keys[i] = entry.Key()
	}
	found, err := t.GetAll(ctx, keys)
	for _, entry := range entries {
		item := found[entry.Key()]
		if item.Text(index.PK) == entry.Text(index.PK) && item.Text(index.SK) == entry.Text(index.SK) {
			items = append(items, item)
		}
	}
	return items, err
}

// Decoding adapts a function that takes decoded items to List.
func Decoding[T any](decode func(Item) (T, error), take func([]T) (int, error)) func([]Item) (int, error) {
	return func(items []Item) (_ int, err error) {
		decoded := make([]T, len(items))
		for i, item := range items {
			if decoded[i], err = decode(item); err != nil {
				return 0, err
			}
		}
		return take(decoded)
	}
}

// mergedRun reads a little more than its share of a page from each partition,
// and returns the entries up to the first point where one of them was cut short.
func (t *Table) mergedRun(ctx context.Context, l List, past string) (run []Item, more bool, err error) {
	pages := make([][]Item, len(l.Partitions))
	cutShort := make([]bool, len(l.Partitions))
	share := min(l.Limit+1, 3*l.Limit/(2*len(l.Partitions))+8)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for i, partition := range l.Partitions {
		group.Go(func() (err error) {
			pages[i], cutShort[i], err = t.Query(ctx, Query{l.Index, partition, past, l.Descending, share, l.Floor})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, false, err
	}

	order := func(a, b Item) int {
		if l.Descending {
			a, b = b, a
		}
		return strings.Compare(a.Text(l.Index.SK), b.Text(l.Index.SK))
	}
	run = slices.SortedFunc(slices.Values(slices.Concat(pages...)), order)
	for i, page := range pages {
		if cutShort[i] {
			last, _ := slices.BinarySearchFunc(run, page[len(page)-1], order)
			run, more = run[:min(last+1, len(run))], true
		}
	}
	return run, more, nil
}
