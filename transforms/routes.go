package transforms

// These methods implement traits.Router for the transforms that may change a record's topic.

func (*byRegex) Routes() bool { return true }

func (*byTimestamp) Routes() bool { return true }

func (u *unwrapper) Routes() bool { return u.routeBy != nil }
