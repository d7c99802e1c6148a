package task

// A Layout is the way that a task's records take, as its meters name it.
type Layout struct {
	// Serial are the stages before the write, which share one goroutine.
	Serial []string
	// Lanes is the number of writes that may overlap.
	Lanes int
}

// Layout returns that of the plan's tasks.
func (plan *Plan) Layout() Layout {
	serial := []string{ConvertStage}
	for _, s := range plan.transforms {
		serial = append(serial, TransformStage+s.alias)
	}
	return Layout{Serial: append(serial, MapStage, PrepareStage), Lanes: plan.config.Int(poolSizeKey)}
}
