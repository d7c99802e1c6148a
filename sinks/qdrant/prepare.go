package qdrant

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	pb "github.com/qdrant/go-client/qdrant"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/internal/schema"
	"vecsink/record"
)

// Prepare leaves a *pb.PointStruct in the document. A delete's has only its ID.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	if doc.Tenant != "" {
		return connector.Fatal.Mark(s.CheckTenants())
	}
	id, err := pointID(doc)
	if err != nil {
		return connector.BadRecord.Mark(err)
	}
	point := &pb.PointStruct{Id: id}
	if doc.Delete {
		doc.Prepared = point
		return connector.BadRecord.Mark(checkCollection(doc.Collection))
	}
	point.Payload, err = s.payload(doc)
	if err != nil {
		return connector.BadRecord.Mark(err)
	}
	point.Vectors, err = s.schemas.Prepare(ctx, doc)
	if err != nil {
		return err
	}
	doc.Prepared = point
	return nil
}

// Encode implements [schema.Store]. Only a point's vectors depend on the collection.
func (s *sink) Encode(c *collection, doc *connector.Document) (*pb.Vectors, *schema.Change[*collection], error) {
	vectors, misfit := c.fit(doc.Vectors)
	_, lacksVector := errors.AsType[missingVector](misfit)
	switch {
	case misfit == nil && c.exists:
		return encodeVectors(vectors), nil, nil
	case misfit != nil && !lacksVector:
		return nil, nil, misfit
	}
	wanted, err := s.extend(c, doc.Vectors)
	return nil, &schema.Change[*collection]{Wanted: wanted, Missing: misfit}, err
}

func pointID(doc *connector.Document) (*pb.PointId, error) {
	if doc.Name == "" {
		return pb.NewIDUUID(doc.ID.String()), nil
	}
	if id, ok := objectid.ParseUUID(doc.Name); ok {
		return pb.NewIDUUID(id.String()), nil
	}
	n, err := strconv.ParseUint(doc.Name, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not a point's ID, which is a UUID or a whole number", doc.Name)
	}
	return pb.NewIDNum(n), nil
}

func idText(id *pb.PointId) string {
	if text := id.GetUuid(); text != "" {
		return text
	}
	return strconv.FormatUint(id.GetNum(), 10)
}

// payload encodes the fields. It adds the record's key, because the key cannot be recovered from the ID, which
// is a hash.
func (s *sink) payload(doc *connector.Document) (map[string]*pb.Value, error) {
	payload, err := payloadEncoder{wholeAsInteger: s.points}.fields(doc.Fields, 0)
	if err != nil || s.keyField == "" || doc.Key.IsNull() || doc.IDField != "" {
		return payload, err
	}
	key := objectid.KeyText(doc.Key)
	if !utf8.ValidString(key) {
		key = record.Bytes([]byte(key)).Text()
	}
	if own := record.Index(doc.Fields, s.keyField); own < 0 || doc.Fields[own].Value.IsNull() {
		payload[s.keyField] = pb.NewValueString(key)
	} else if doc.Fields[own].Value.Text() != key {
		return nil, record.InField(s.keyField, errors.New("the record's key would be written over this field; rename it, or change "+keyFieldKey))
	}
	return payload, nil
}

func encodeVectors(vectors []connector.Vector) *pb.Vectors {
	if len(vectors) == 1 && vectors[0].Name == "" {
		return &pb.Vectors{VectorsOptions: &pb.Vectors_Vector{Vector: encodeVector(vectors[0])}}
	}
	named := make(map[string]*pb.Vector, len(vectors))
	for _, v := range vectors {
		named[v.Name] = encodeVector(v)
	}
	return pb.NewVectorsMap(named)
}

func encodeVector(v connector.Vector) *pb.Vector {
	switch {
	case v.Sparse != nil:
		return &pb.Vector{Vector: &pb.Vector_Sparse{Sparse: &pb.SparseVector{Indices: v.Sparse.Indices, Values: v.Sparse.Values}}}
	case v.Multi != nil:
		rows := make([]*pb.DenseVector, len(v.Multi))
		for i, row := range v.Multi {
			rows[i] = &pb.DenseVector{Data: row}
		}
		return &pb.Vector{Vector: &pb.Vector_MultiDense{MultiDense: &pb.MultiDenseVector{Vectors: rows}}}
	default:
		return &pb.Vector{Vector: &pb.Vector_Dense{Dense: &pb.DenseVector{Data: v.Dense}}}
	}
}
