package protocol

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"time"
)

// Ask runs the executable with one of the commands and no environment, and decodes its answer.
func Ask(ctx context.Context, executable, command string, input, answer any) error {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	question, err := json.Marshal(input)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, executable, command)
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = []string{}, bytes.NewReader(question), &complaint, time.Second
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		return fmt.Errorf("the plugin gave no answer to %q, as one whose main calls plugin.Serve does: %w: %.500s", command, err, complaint.String())
	}
	return nil
}
