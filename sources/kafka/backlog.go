package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"vecsink/internal/source"
)

// Backlog implements [source.Offsets]. It needs no rights beyond a consumer's.
func (c *client) Backlog(ctx context.Context) (source.Backlog, error) {
	partitions, err := c.Partitions(ctx)
	if err != nil || len(partitions) == 0 {
		return source.Backlog{}, err
	}
	var backlog source.Backlog
	for _, p := range partitions {
		backlog.Partitions = append(backlog.Partitions, source.Span{Topic: p.Topic, Partition: p.Index})
	}
	err = administer(ctx, c.Client, func(admin sarama.ClusterAdmin) error {
		if err := c.fillSpans(admin, backlog.Partitions); err != nil {
			return err
		}
		backlog.Idle = idleMembers(admin, c.group)
		return nil
	})
	if err != nil {
		return source.Backlog{}, err
	}
	return backlog, nil
}

// fillSpans sets each span's Next and End. It reads the commits first, so that none can pass the end that is read after it.
func (c *client) fillSpans(admin sarama.ClusterAdmin, spans []source.Span) error {
	partitions := map[string][]int32{}
	for _, span := range spans {
		partitions[span.Topic] = append(partitions[span.Topic], span.Partition)
	}
	commits, err := admin.ListConsumerGroupOffsets(c.group, partitions)
	if errors.Is(err, sarama.ErrGroupIDNotFound) {
		commits = &sarama.OffsetFetchResponse{}
	} else if err != nil {
		return err
	}
	starts, err := listOffsets(admin, spans, sarama.OffsetOldest)
	if err != nil {
		return err
	}
	ends, err := listOffsets(admin, spans, sarama.OffsetNewest)
	if err != nil {
		return err
	}
	for i := range spans {
		span := &spans[i]
		span.End = ends[i]
		commit := commits.GetBlock(span.Topic, span.Partition)
		switch {
		case commit != nil && commit.Err != sarama.ErrNoError && commit.Err != sarama.ErrGroupIDNotFound:
			return fmt.Errorf("partition %d of %s: %w", span.Partition, span.Topic, commit.Err)
		case commit != nil && starts[i] <= commit.Offset && commit.Offset <= span.End:
			span.Next = commit.Offset
		case c.fromStart:
			span.Next = min(starts[i], span.End)
		default:
			span.Next = span.End
		}
	}
	return nil
}

func listOffsets(admin sarama.ClusterAdmin, spans []source.Span, which int64) ([]int64, error) {
	query := map[string]map[int32]int64{}
	for _, span := range spans {
		if query[span.Topic] == nil {
			query[span.Topic] = map[int32]int64{}
		}
		query[span.Topic][span.Partition] = which
	}
	results, err := admin.ListOffsets(query, nil)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, len(spans))
	for i, span := range spans {
		result := results[span.Topic][span.Partition]
		if result == nil {
			return nil, sarama.ErrIncompleteResponse
		}
		if result.Err != nil && !errors.Is(result.Err, sarama.ErrNoError) {
			return nil, fmt.Errorf("partition %d of %s: %w", span.Partition, span.Topic, result.Err)
		}
		offsets[i] = result.Offset
	}
	return offsets, nil
}

// idleMembers counts none where the group does not say, as during a rebalance.
func idleMembers(admin sarama.ClusterAdmin, group string) (idle int) {
	groups, err := admin.DescribeConsumerGroups([]string{group})
	if err != nil || len(groups) != 1 || groups[0].State != "Stable" {
		return 0
	}
	for _, m := range groups[0].Members {
		if share, err := m.GetMemberAssignment(); err == nil && (share == nil || len(share.Topics) == 0) {
			idle++
		}
	}
	return idle
}
