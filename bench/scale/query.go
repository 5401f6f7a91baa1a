package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"oneper/internal/local/blueprint"
	"oneper/internal/local/engine"
	"oneper/internal/testkit/awscall"
)

// The engine answers a query by reading the whole table. So the items that a query can
// return are copied to a small table of their own, and the engine is asked there.

type indexKey struct{ index, pk string }

type indexEntry struct {
	indexKey
	sk string
}

type indexCopy struct {
	table string
	// changed holds the new sort key of each item whose copy is out of date, or "" if it has left.
	changed map[awscall.Key]string
}

// noteEntries records a put. Nothing else adds an item to a buyer's partition, or changes an index, in a sale.
func (s *store) noteEntries(part awscall.Part) {
	key := part.Item.Key()
	if !slices.Contains(s.sortKeys[key.PK], key.SK) {
		s.sortKeys[key.PK] = append(s.sortKeys[key.PK], key.SK)
	}
	var entries []indexEntry
	for _, index := range blueprint.MustLoad().Table.Indexes {
		if pk := part.Item.Text(index.PK()); pk != "" {
			entries = append(entries, indexEntry{indexKey{index.Name, pk}, part.Item.Text(index.SK())})
		}
	}
	for _, old := range s.entries[key] {
		s.copyOf(old.indexKey).changed[key] = ""
	}
	for _, entry := range entries {
		s.copyOf(entry.indexKey).changed[key] = entry.sk
	}
	if entries != nil || s.entries[key] != nil {
		s.entries[key] = entries
	}
}

func (s *store) copyOf(key indexKey) *indexCopy {
	if s.copies[key] == nil {
		s.copies[key] = &indexCopy{changed: map[awscall.Key]string{}}
	}
	return s.copies[key]
}

// queriedKey returns the index key of a query by package table.
func queriedKey(call *awscall.Call) indexKey {
	return indexKey{call.Input().IndexName, call.Input().ExpressionAttributeValues.Text(":part")}
}

func (s *store) query(call *awscall.Call) (awscall.Reply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := queriedKey(call)
	if key.index == "" {
		return s.queryPartition(call, key.pk)
	}
	small, err := s.tableFor(key)
	if err == nil {
		err = s.update(call, key, small)
	}
	if err != nil {
		return awscall.Reply{}, err
	}
	return s.sendTo(small, call)
}

// queryPartition lends one small table to each buyer's items in turn.
func (s *store) queryPartition(call *awscall.Call, pk string) (awscall.Reply, error) {
	small, err := s.tableFor(indexKey{})
	if err != nil {
		return awscall.Reply{}, err
	}
	var puts, deletes []awscall.Object
	for _, sk := range s.sortKeys[pk] {
		item, err := call.Current(s.engine, tableName, awscall.Texts("pk", pk, "sk", sk))
		if err != nil {
			return awscall.Reply{}, err
		}
		if item != nil {
			puts, deletes = append(puts, putRequest(item)), append(deletes, deleteRequest(item.Key()))
		}
	}
	if err := s.writeTo(small, call, puts); err != nil {
		return awscall.Reply{}, err
	}
	reply, err := s.sendTo(small, call)
	return reply, cmp.Or(err, s.writeTo(small, call, deletes))
}

// tableFor returns an index key's copy, with its table made.
func (s *store) tableFor(key indexKey) (small *indexCopy, err error) {
	if small = s.copyOf(key); small.table == "" {
		small.table = fmt.Sprintf("%s-%p", tableName, small)
		_, err = engine.CreateTable(context.Background(), s.client, small.table)
	}
	return small, err
}

func (s *store) sendTo(small *indexCopy, call *awscall.Call) (awscall.Reply, error) {
	redirected := *call
	redirected.Body = bytes.Replace(call.Body, []byte(`"`+tableName+`"`), []byte(`"`+small.table+`"`), 1)
	return redirected.Send(s.engine)
}

// update brings a copy up to date.
func (s *store) update(like *awscall.Call, key indexKey, small *indexCopy) error {
	indexes := blueprint.MustLoad().Table.Indexes
	index := indexes[slices.IndexFunc(indexes, func(index blueprint.Index) bool { return index.Name == key.index })]
	var writes []awscall.Object
	for item, sk := range small.changed {
		write := deleteRequest(item)
		if sk != "" {
			write = putRequest(awscall.Texts("pk", item.PK, "sk", item.SK, index.PK(), key.pk, index.SK(), sk))
		}
		writes = append(writes, write)
	}
	clear(small.changed)
	return s.writeTo(small, like, writes)
}

func (s *store) writeTo(small *indexCopy, like *awscall.Call, writes []awscall.Object) error {
	const batchLimit = 25
	for batch := range slices.Chunk(writes, batchLimit) {
		reply, err := like.Another("BatchWriteItem", awscall.Object{"RequestItems": awscall.Object{small.table: batch}}).Send(s.engine)
		if err != nil {
			return err
		}
		if !reply.OK() {
			return fmt.Errorf("copying items for a query: %s", reply.Body)
		}
	}
	return nil
}

func putRequest(item awscall.Item) awscall.Object {
	return awscall.Object{"PutRequest": awscall.Object{"Item": item}}
}

func deleteRequest(key awscall.Key) awscall.Object {
	return awscall.Object{"DeleteRequest": awscall.Object{"Key": awscall.Texts("pk", key.PK, "sk", key.SK)}}
}
