package transforms

// The transforms that may change a record's topic, as package traits asks them.

func (*byRegex) Routes() bool { return true }

func (*byTimestamp) Routes() bool { return true }

func (u *unwrapper) Routes() bool { return u.routeBy != nil }
