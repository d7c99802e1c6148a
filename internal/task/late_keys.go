package task

import (
	"time"

	"vecsink/connector"
)

// LostRecordsKey says what to do about records that left the topic unread.
const LostRecordsKey = "lost.records.policy"

// LostCounter names the count of the offsets that were passed over under that key.
const LostCounter = "lost_offsets"

const lateWindowKey = "late.write.window.ms"

var guaranteeKeys = KeyGroup{"Late writes and lost records", []connector.Key{
	{Name: lateWindowKey, Type: connector.Int, Check: positive, Doc: "How long the store may still apply a write that was given up on, or whose worker died. Newer changes are written at once, and again after this time. Unset: twice the consumer's `session.timeout.ms`, so 20 s."},
	{Name: LostRecordsKey, Type: connector.String, Default: "fail", Choices: []string{"fail", "continue"}, Doc: "What a task does when records were removed from the topic before it read them, as by retention. `continue` logs and counts the gap."},
}}

// LateWindow is the configured time for a late write to land, or 0.
func (plan *Plan) LateWindow() time.Duration { return plan.config.Duration(lateWindowKey) }

// PassesLostRecords reports whether the task goes on after a gap in a partition.
func (plan *Plan) PassesLostRecords() bool { return plan.config.String(LostRecordsKey) == "continue" }
