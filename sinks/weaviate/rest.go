package weaviate

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/go-faster/jx"

	"vecsink/connector"
	"vecsink/record"
)

// restBatches serves deployments that expose no gRPC.
type restBatches struct{ client *client }

func (restBatches) close() error { return nil }

func (r restBatches) endpoint(tenant string) string {
	query := shard{tenant: tenant}.query(url.Values{})
	if level := r.client.batchLevel(); level != "" {
		query.Set("consistency_level", level)
	}
	return r.client.endpoint(query, "batch", "objects")
}

func (r restBatches) put(ctx context.Context, objects []*object) (map[int]string, error) {
	var e jx.Encoder
	e.Obj(func(e *jx.Encoder) {
		e.FieldStart("objects")
		e.Arr(func(e *jx.Encoder) {
			for _, o := range objects {
				e.Obj(o.encodeJSON)
			}
		})
	})
	var results []struct {
		Result struct {
			Status string
			Errors errorList
		}
	}
	if err := r.client.call(ctx, http.MethodPost, r.endpoint(""), e.Bytes(), &results); err != nil {
		return nil, err
	}
	if len(results) != len(objects) {
		return nil, fmt.Errorf("the answer has %d results for %d objects", len(results), len(objects))
	}
	refused := map[int]string{}
	for i, item := range results {
		if message := item.Result.Errors.String(); message != "" || item.Result.Status == "FAILED" {
			refused[i] = message
		}
	}
	return refused, nil
}

func (o *object) encodeJSON(e *jx.Encoder) {
	text := func(name, value string) {
		if value != "" {
			e.FieldStart(name)
			e.Str(value)
		}
	}
	text("class", o.collection)
	text("id", o.id.String())
	text("tenant", o.tenant)
	e.Field("properties", record.Struct(o.properties).EncodeJSON)
	var named []connector.Vector
	for _, v := range o.vectors {
		if v.Name == "" {
			e.FieldStart("vector")
			encodeFloats(e, v.Dense)
		} else {
			named = append(named, v)
		}
	}
	if named == nil {
		return
	}
	e.FieldStart("vectors")
	e.Obj(func(e *jx.Encoder) {
		for _, v := range named {
			e.FieldStart(v.Name)
			if v.Multi == nil {
				encodeFloats(e, v.Dense)
				continue
			}
			e.ArrStart()
			for _, row := range v.Multi {
				encodeFloats(e, row)
			}
			e.ArrEnd()
		}
	})
}

func encodeFloats(e *jx.Encoder, floats []float32) {
	e.ArrStart()
	for _, f := range floats {
		e.Float32(f)
	}
	e.ArrEnd()
}

func (r restBatches) remove(ctx context.Context, collection, tenant string, ids []string) (removal, error) {
	return r.batchDelete(ctx, shard{collection, tenant}, ids, false)
}

func (r restBatches) batchDelete(ctx context.Context, from shard, ids []string, dryRun bool) (removal, error) {
	request := map[string]any{
		"output": "minimal", // which lists the failures
		"dryRun": dryRun,
		"match": map[string]any{
			"class": from.collection,
			"where": map[string]any{"path": []string{"id"}, "operator": "ContainsAny", "valueTextArray": ids},
		},
	}
	var reply struct {
		Results *struct {
			Matches, Successful, Failed int64
			Objects                     []struct{ Errors errorList }
		}
	}
	if err := r.client.call(ctx, http.MethodDelete, r.endpoint(from.tenant), request, &reply); err != nil {
		return removal{}, err
	}
	if reply.Results == nil {
		return removal{}, fmt.Errorf("the answer from %s to a delete has no results", urlKey)
	}
	result := removal{matched: reply.Results.Matches, removed: reply.Results.Successful, failed: reply.Results.Failed}
	for _, o := range reply.Results.Objects {
		if cause := o.Errors.String(); cause != "" {
			result.cause = cause
		}
	}
	return result, nil
}
