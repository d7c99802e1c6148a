package pipeline

import (
	"maps"
	"regexp/syntax"
	"slices"
	"strings"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/topicname"
	"vecsink/internal/pipeline/traits"
)

// checkTargets asks the sink about each target that is known before a record comes.
func (plan *Plan) checkTargets(p *configparser.Parser) {
	for _, key := range []string{tenantFieldKey, tenantHeaderKey, tenantMappingKey} {
		if plan.config.Has(key) && plan.sink.CheckTenants != nil {
			p.Fail(key, plan.sink.CheckTenants())
		}
	}
	if plan.sink.CheckCollection == nil {
		return
	}
	listed, mapping := plan.mapper.collections, plan.mapper.collection
	for _, topic := range slices.Sorted(maps.Keys(listed)) {
		p.Fail(collectionMapKey, plan.sink.CheckCollection(listed[topic]))
	}
	if p.Failed(collectionKey) || strings.Contains(mapping.text, topicVariable) && slices.ContainsFunc(plan.transforms, step.routes) {
		return
	}
	topics := plan.Topics
	if plan.TopicPattern != nil {
		pattern, _ := syntax.Parse(plan.TopicPattern.String(), syntax.Perl) // it has been compiled
		if sample := sampleOf(pattern); topicname.Check(sample) == nil && plan.Reads(sample) {
			topics = []string{sample}
		} else if !strings.Contains(mapping.text, topicVariable) {
			topics = []string{""}
		}
	}
	for _, topic := range topics {
		if _, isListed := listed[topic]; !isListed {
			p.Fail(collectionKey, plan.sink.CheckCollection(mapping.of(topic)))
		}
	}
}

func (s step) routes() bool {
	return traits.Routes(s.instance)
}

// sampleOf returns a text that the pattern is likely to match.
func sampleOf(pattern *syntax.Regexp) string {
	switch pattern.Op {
	case syntax.OpLiteral:
		return string(pattern.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCharClass:
		for _, c := range "xaXA01_-." {
			for span := range slices.Chunk(pattern.Rune, 2) {
				if span[0] <= c && c <= span[1] {
					return string(c)
				}
			}
		}
		return string(pattern.Rune[:min(1, len(pattern.Rune))])
	case syntax.OpAlternate:
		return sampleOf(pattern.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(sampleOf(pattern.Sub[0]), max(1, pattern.Min))
	default:
		var sample strings.Builder
		for _, part := range pattern.Sub {
			sample.WriteString(sampleOf(part))
		}
		return sample.String()
	}
}
