package record

import (
	"math"
	"time"
)

// Debezium sends PostgreSQL's infinity and -infinity as particular dates and timestamps, which
// differ between its releases. Values keep those numbers, as object IDs have been made from them.

// The JDBC driver's numbers. Debezium has taken them for microseconds, and for milliseconds.
const (
	driverInfinity      = 9223372036825200000
	driverMinusInfinity = -9223372036832400000
)

// InfinitySign returns 1 for a date or timestamp that stands for infinity, -1 for -infinity, and else 0.
func (v Value) InfinitySign() int {
	switch {
	case v.kind == KindDate:
		return signOfDays(int64(v.bits) / secondsPerDay)
	case v.kind != KindTimestamp:
		return 0
	case v.schema == nil || v.schema.Logical != LogicalTimestampNanos:
		return signOfSeconds(int64(v.bits))
	case v.Ticks() == math.MaxInt64:
		return 1
	case v.Ticks() == math.MinInt64:
		return -1
	default:
		return 0
	}
}

// signOfDays lists the dates of Debezium 3.7.1, then those that earlier releases stream, and last the
// driver's numbers cut to 32 bits, as a snapshot gives them in either half of the time zones.
func signOfDays(days int64) int {
	switch days {
	case 2146033979, -2147472692, -622191234, -622191233:
		return 1
	case -2147472691, -625821272, -625821271:
		return -1
	default:
		return 0
	}
}

func signOfSeconds(seconds int64) int {
	switch seconds {
	case math.MaxInt64 / 1_000_000, driverInfinity / 1_000_000, driverInfinity / 1000:
		return 1
	case math.MinInt64/1_000_000 - 1, driverMinusInfinity/1_000_000 - 1, driverMinusInfinity / 1000: // seconds round down
		return -1
	default:
		return 0
	}
}

// Infinity returns the timestamp that is later than all others if sign is positive, and else the earliest.
func Infinity(sign int) Value {
	if sign > 0 {
		return Timestamp(time.UnixMilli(driverInfinity))
	}
	return Timestamp(time.UnixMilli(driverMinusInfinity))
}

// InfinityText returns PostgreSQL's word for the infinity of that sign.
func InfinityText(sign int) string {
	if sign > 0 {
		return "infinity"
	}
	return "-infinity"
}
