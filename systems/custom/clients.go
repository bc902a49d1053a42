package custom

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/systems/custom/internal/driver"
	"github.com/sunder-harness/sunder/workloads"
)

func (c *conn) Read(ctx context.Context, key string) (string, error) {
	q := c.Register.Read
	value, err := c.value(ctx, q, driver.Request{F: "read", Key: key})
	// Clients write numbers, so a whole answer that is none has the value somewhere inside.
	if err == nil && q.Value.At == "" && q.Value.Match.re == nil && strings.Trim(value, "0123456789") != "" {
		return "", c.misread(q.at, answer{text: value}, errors.New(`the answer is not a bare number: say where its "value" is`))
	}
	return value, err
}

func (c *conn) Write(ctx context.Context, key, value string) error {
	return c.tell(ctx, c.Register.Write, driver.Request{F: "write", Key: key, Value: value})
}

func (c *conn) CompareAndSet(ctx context.Context, key, old, value string) (string, error) {
	cas := c.Register.CAS
	if cas == nil {
		return "", workloads.Definite(fmt.Errorf(`%w: the system's file has no "cas"`, errors.ErrUnsupported))
	}
	a, err := c.ask(ctx, &cas.request, driver.Request{F: "cas", Key: key, Old: old, Value: value})
	if err != nil || a.accepted || cas.Swapped == nil {
		return old, err
	}
	swapped, err := cas.Swapped.one(a.text)
	if err == nil && swapped != "true" && swapped != "false" {
		err = fmt.Errorf("%q is neither true nor false", swapped)
	}
	if err != nil || swapped == "true" {
		return old, c.misread(cas.at+".swapped", a, err)
	}
	found, err := cas.Found.one(a.text)
	if err != nil {
		return "", c.misread(cas.at+".found", a, err)
	}
	switch {
	// An empty answer may mean that the key is absent, or that the system did not say.
	case cas.Found == nil || found == "" && old == "":
		return "", workloads.Definite(errors.New("the comparison failed"))
	case found == old:
		return found, workloads.ErrWronglyRefused
	}
	return found, nil
}

func (c *conn) Add(ctx context.Context, set string, element int64) error {
	return c.tell(ctx, c.Set.Add, driver.Request{F: "add", Key: set, Value: strconv.FormatInt(element, 10)})
}

func (c *conn) Elements(ctx context.Context, set string) ([]int64, error) {
	q := c.Set.Read
	a, err := c.ask(ctx, &q.request, driver.Request{F: "elements", Key: set})
	if err != nil || a.accepted {
		return nil, err
	}
	found, err := q.Value.all(a.text)
	elements := make([]int64, len(found))
	for i := 0; err == nil && i < len(found); i++ {
		elements[i], err = strconv.ParseInt(found[i], 10, 64)
		if err != nil {
			err = fmt.Errorf("the element %q is not a whole number", found[i])
		}
	}
	return elements, c.misread(q.at+".value", a, err)
}
