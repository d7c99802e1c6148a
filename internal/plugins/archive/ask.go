package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"time"
)

// Ask runs a plugin's executable with one of the protocol's commands and no environment. Its input and answer are JSON.
func Ask(ctx context.Context, executable, command string, input, answer any) error {
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	question, err := json.Marshal(input)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, executable, command)
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = []string{}, bytes.NewReader(question), &stderr, time.Second
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		return fmt.Errorf("the plugin gave no answer to %q, as one whose main calls plugin.Serve does: %w: %.500s", command, err, stderr.String())
	}
	return nil
}
