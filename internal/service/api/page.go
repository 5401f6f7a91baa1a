package api

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oneper/internal/service/problem"
	"oneper/internal/service/wire"
)

const (
	defaultLimit = 50
	maxLimit     = 1000

	// pageBytes keeps an answer well inside Lambda's 6 MB.
	pageBytes = 4 << 20
)

// page is a page of a list while it is being filled.
type page struct {
	// past is the position that the page starts after, and limit the most items that it may have.
	past  string
	limit int

	items []jsontext.Value
	bytes int
	// incomplete is passed on to the answer.
	incomplete bool
}

// fill adds as many of the things as fit, each as show makes it, and returns how many.
func fill[T, Shown any](p *page, things []T, show func(T) Shown) (taken int, err error) {
	for _, thing := range things {
		item, err := json.Marshal(show(thing))
		if err != nil {
			return taken, err
		}
		// Lambda measures the body after it has been escaped again, as a string inside the function's answer.
		p.bytes += len(item) + bytes.Count(item, []byte(`"`)) + bytes.Count(item, []byte(`\`))
		if p.bytes > pageBytes && len(p.items) > 0 {
			break
		}
		p.items = append(p.items, item)
		taken++
	}
	return taken, nil
}

// list answers with one page of the named list, which read fills. Its cursors
// are signed for that name, so none can be edited or used on another list.
// filters are the query parameters that the route takes besides cursor and limit.
func (api *API) list(ctx context.Context, r *request, name string, filters []string, read func(*page) (next string, err error)) (a answer, err error) {
	p := &page{limit: defaultLimit}
	for parameter, value := range r.QueryStringParameters {
		switch {
		case parameter == "limit":
			if p.limit, err = strconv.Atoi(value); err != nil || p.limit < 1 || p.limit > maxLimit {
				return a, problem.Invalid("limit must be from 1 to %d", maxLimit)
			}
		case parameter == "cursor" && value != "":
			if p.past, err = api.Signer.OpenCursor(ctx, name, value); err != nil {
				return a, err
			}
		case parameter != "cursor" && !slices.Contains(filters, parameter):
			return a, problem.Invalid("unknown query parameter %q", shortened(parameter))
		}
	}

	next, err := read(p)
	if err == nil && next != "" {
		next, err = api.Signer.Cursor(ctx, name, next)
	}
	return answer{body: wire.Page[jsontext.Value]{Items: p.items, NextCursor: next, Incomplete: p.incomplete}}, err
}

// flagIn reads a query parameter that is true unless it is given as false.
func flagIn(query map[string]string, name string) (bool, error) {
	if value := query[name]; value != "" && value != "true" && value != "false" {
		return false, problem.Invalid("%s must be true or false", name)
	}
	return query[name] != "false", nil
}
