package protocol

import "vecsink/connector"

// NewHost returns the settings of a host that cross to a plugin.
func NewHost(host *connector.Host) *Host {
	return &Host{
		Embeds: host.Embeds, Deletes: host.Deletes, DeadLetterTopic: host.DeadLetterTopic,
		ChoseIdStrategy: host.Chosen.IDStrategy, ChoseVectorStrategy: host.Chosen.VectorStrategy,
		ChoseCollections: host.Chosen.Collections, ChoseDeletes: host.Chosen.Deletes,
	}
}

// Decode returns a new host with those settings.
func (h *Host) Decode() *connector.Host {
	host := connector.NewHost()
	host.Embeds, host.Deletes, host.DeadLetterTopic = h.GetEmbeds(), h.GetDeletes(), h.GetDeadLetterTopic()
	host.Chosen = connector.Choices{
		IDStrategy: h.GetChoseIdStrategy(), VectorStrategy: h.GetChoseVectorStrategy(), Collections: h.GetChoseCollections(), Deletes: h.GetChoseDeletes(),
	}
	return host
}

// NewDefaults returns the message for a sink's defaults.
func NewDefaults(d connector.Defaults) *Defaults {
	return &Defaults{
		KeyIds: d.KeyIDs, Deletes: d.Deletes, Collection: d.Collection, TopicCollections: d.TopicCollections,
		ExistingCollections: d.ExistingCollections, BatchesInFlight: uint32(d.BatchesInFlight), SkipBadRecords: d.SkipBadRecords,
	}
}

// Decode is the inverse of [NewDefaults]. d may be nil.
func (d *Defaults) Decode() connector.Defaults {
	return connector.Defaults{
		KeyIDs: d.GetKeyIds(), Deletes: d.GetDeletes(), Collection: d.GetCollection(), TopicCollections: d.GetTopicCollections(),
		ExistingCollections: d.GetExistingCollections(), BatchesInFlight: int(d.GetBatchesInFlight()), SkipBadRecords: d.GetSkipBadRecords(),
	}
}
